"""A small OMOP database of the synthetic patients, with a vocabulary of its own. No Django."""
