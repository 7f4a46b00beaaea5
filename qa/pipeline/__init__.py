"""From a question to a stored answer with its confidence, and what follows from that."""
