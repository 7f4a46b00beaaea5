"""Tasks, their split, and scoring by execution. No Django."""
