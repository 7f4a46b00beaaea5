"""A plan as an analyst edits it, and as a model fills it. No Django."""
