"""A stand-in for llama.cpp, for tests of the workflow around it."""

import math

from qa.engine.errors import RecordTooLong
from qa.engine.requests import Pick, ReadResult, Reply, Scores


class ScriptedReader:
    def __init__(self):
        # Options that it favours: a list, or a function of the record and the prompt.
        self.favours = []
        self.reply = "18 mm"
        self.quotes = True
        self.limit = 100_000
        self.while_reading = lambda: None
        self.readings = []
        self.prompts = []
        self.adapters = []

    def spare(self, reading, prompts):
        return self.limit - len(reading.record) // 4

    def holds(self, reading):
        return reading in self.readings

    def read(self, reading, prompts, checkpoint, keep=False):
        tokens = len(reading.record) // 4
        if tokens > self.limit:
            raise RecordTooLong(tokens, self.limit)
        self.readings.append(reading)
        checkpoint(0, tokens)
        self.while_reading()
        checkpoint(tokens, tokens)
        return ReadResult(tokens, 0)

    def score(self, choices, adapter=None):
        self.adapters += [adapter] * len(choices)
        return [[self._scores(choice, prompt) for prompt in choice.wordings] for choice in choices]

    def write(self, prompt, max_tokens, alternatives=0):
        self.prompts.append(prompt)
        return [Reply(self.reply, (-0.2, -0.1), True)]

    def pick(self, prompt, passages, nothing):
        return [Pick(0 if self.quotes else None, 1.0)]

    def close(self):
        pass

    def _scores(self, choice, prompt):
        self.prompts.append(prompt)
        favoured = self.favours(self.readings[-1].record, prompt) if callable(self.favours) else self.favours
        options = [o for o in choice.spellings if choice.certain is None or o in choice.certain or o in favoured]
        return Scores({option: math.log(0.8 if option in favoured else 0.05) for option in options})
