"""Failures whose messages are fit to show: they name a cause and hold no patient text."""

from ccqa_core.messages import Message


class EngineError(Exception):
    pass


class BadModelFile(EngineError):
    pass


class OutOfMemory(EngineError):
    def __init__(self, task: str) -> None:
        super().__init__(
            Message(
                "There is not enough memory to {task}. "
                "An administrator can free some, lower CCQA_MAX_CONTEXT or CCQA_GPU_LAYERS, or choose a smaller "
                "model.",
                task=task,
            )
        )


class ModelUnavailable(EngineError):
    """A model could not be fetched."""


class RecordTooLong(EngineError):
    def __init__(self, needed: int, available: int) -> None:
        super().__init__(
            Message(
                "This needs {needed:,} tokens at once, and the model's context holds {available:,}. "
                "Nothing is ever cut, so it was not answered. "
                "An administrator can raise CCQA_MAX_CONTEXT, or choose another model.",
                needed=needed,
                available=available,
            )
        )
        self.needed = needed
        self.available = available
