"""Claims held against the oracles' answers. Nothing here knows one model family from another."""
