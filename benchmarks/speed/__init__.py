"""The engine beside its peers, on one model file, one record and the same prompts: `make bench`."""
