from qa.engine.random_models.families import write_random_model
from qa.engine.random_models.layers import Shape
from qa.engine.random_models.vocabulary import Vocabulary


def write_tiny_model(path, context=4096, **options):
    """A Llama-shaped GGUF of random weights, with a token for each byte."""
    return write_random_model(path, "llama", Vocabulary(), Shape(context=context), **options)
