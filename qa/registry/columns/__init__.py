"""A table's columns: those that people type, sorting and filtering by any, and settling and checking their cells."""
