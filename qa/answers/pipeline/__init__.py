"""From a claimed job to a stored answer with its confidence."""
