"""The true events of some fictional histories, which are model-labelled, and the program that scores against them."""
