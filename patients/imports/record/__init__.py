"""How rows change one patient's record."""
