"""Sources, chunks, and search by words and vectors. No Django."""
