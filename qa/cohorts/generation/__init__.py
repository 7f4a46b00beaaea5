"""From a question to a query. No Django."""
