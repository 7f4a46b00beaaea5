"""Builds a query from parts, each of which accounts for some words of the question."""
