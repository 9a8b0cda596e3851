"""Independent answers about a case. No oracle imports the engine or sees the subject."""
