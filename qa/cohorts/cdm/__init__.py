"""The OMOP Common Data Model: its tables, and loading them into DuckDB. No Django."""
