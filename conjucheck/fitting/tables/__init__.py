"""The user's table: read from a file or a frame, and checked cell by cell."""
