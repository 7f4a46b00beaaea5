"""Two patients who are one person: finding them, merging them, and undoing that."""
