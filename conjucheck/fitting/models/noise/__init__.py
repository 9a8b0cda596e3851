"""V in terms of columns: as the engine's operator and, apart from that, by its definition."""
