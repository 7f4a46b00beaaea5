"""Questions with their queries: examples to retrieve, and tasks to score. No Django."""
