"""A trial's criteria as they are written. Patterns here propose, and a person confirms."""
