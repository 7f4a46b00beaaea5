"""The site's models: which are registered, and the one that this process has loaded."""
