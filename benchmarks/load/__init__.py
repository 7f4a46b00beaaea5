"""Many users and questions against a whole site, and the sizing that follows. docs/sizing.md describes it."""
