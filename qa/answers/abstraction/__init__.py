"""Asking a whole question set about one patient."""
