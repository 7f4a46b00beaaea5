"""GGUF files of random weights in the shape of real families, to check the engine with nothing to download."""
