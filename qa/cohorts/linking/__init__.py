"""From the terms of a question to the concepts of the vocabulary. No Django."""
