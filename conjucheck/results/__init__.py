"""What a run found: the records, and the files that hold them."""
