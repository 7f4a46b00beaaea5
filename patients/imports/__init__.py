"""Stores what `patients.importers` has read."""
