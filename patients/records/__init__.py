"""A patient's documents: importing, withdrawing, and reading one version of the record."""
