"""Failures whose messages are fit to show: they name a cause and hold no patient text."""


class EngineError(Exception):
    pass


class BadModelFile(EngineError):
    pass


class ModelUnavailable(EngineError):
    """A model could not be fetched."""


class RecordTooLong(EngineError):
    def __init__(self, needed: int, available: int) -> None:
        super().__init__(
            f"The record and the question need {needed:,} tokens, and this model can read {available:,}. "
            "A record is never cut, so nothing was answered. It needs a model with a longer context."
        )
        self.needed = needed
        self.available = available
