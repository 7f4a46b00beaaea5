"""The fault drill, which `make faults` runs. docs/faults.md describes it."""
