"""The sheet for a tumour board."""
