"""Question sets and prompt recipes, kept as data, and the prompts that they make."""
