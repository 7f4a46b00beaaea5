"""A stand-in for llama.cpp, for tests of the workflow around it."""

import math
from contextlib import nullcontext

from qa.catalog.prompts import check, wording
from qa.engine.errors import RecordTooLong
from qa.engine.requests import ReadResult, Reply, Scores

CHECKS = (
    "form",
    "follow_up",
    "relevance",
    "yes_no",
    "support",
    "topic",
    "ended",
    "cancer",
    "whose",
    "length",
    "nodes",
    "choose",
    "treatment",
    "masked_treatment",
    "finding",
    "criterion",
    "operation",
    "gene",
    "detail",
)
YES_OR_NO = ("Is", "Does", "Did", "Was", "Has", "Onko")


def _finding(prompt):
    words = {"no evidence": "benign", "metastatic": "spread", "history": "earlier", "had": "earlier"}
    return next((finding for word, finding in words.items() if word in prompt.lower()), "primary")


class ScriptedReader:
    def __init__(self):
        # Options that it favours: a list, or a function of the record and the prompt.
        self.favours = []
        self.reply = "18 mm"
        # What it makes of a question with no record in sight. With no form set, it goes by the first word.
        self.form = None
        self.follows_up = False
        # Whether a passage is found to support an answer: True, False, or a function of the check's prompt.
        self.quotes = True
        # What it copies when it is asked for a sentence of the record.
        self.copies = "Not documented"
        # What a passage tells of an organ, as a function of the check's prompt.
        self.cancer = _finding
        # What a length is of, and which nodes a passage counts, likewise. By default it picks no size and no nodes.
        self.length = lambda prompt: "other"
        self.nodes = lambda prompt: "silent"
        # Which of the choices a passage gives, likewise. By default it only leans to those that it spells out.
        self.chooses = None
        # What a passage tells of a treatment or a finding, likewise.
        self.treatment = self.finding = lambda prompt: "other"
        # Whether a passage shows a criterion to be true, likewise: Yes, No or Unknown.
        self.criterion = lambda prompt: "Unknown"
        # Whether a passage ends something, likewise.
        self.ended = lambda prompt: "continues"
        self.gene = lambda prompt: "positive"
        self.checks = []
        self.mass = 1.0
        self.limit = 100_000
        self.while_reading = lambda: None
        self.readings = []
        self.prompts = []
        self.adapters = []

    def spare(self, reading, prompts):
        return self.limit - len(reading.record) // 4

    def holds(self, reading):
        return reading in self.readings

    def can_keep(self, tokens, locker=None):
        return True

    def store(self):
        pass

    def set_aside(self):
        return nullcontext()

    def read(self, reading, prompts, checkpoint, keep=False, locker=None):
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

    def score_apart(self, reading, choices, pause):
        name = next(name for name in CHECKS if check(name).reading == reading)
        self.checks += [(name, choice.wordings[0].question) for choice in choices]
        if name in ("choose", "detail") and not self.chooses:
            return [[self._leaning(choice)] for choice in choices]
        verdicts = [self._verdict(name, choice.wordings[0]) for choice in choices]
        return [
            [Scores({option: math.log(0.96 if option == verdict else 0.02) for option in choice.spellings})]
            for choice, verdict in zip(choices, verdicts, strict=True)
        ]

    def write(self, prompt, max_tokens, stop=""):
        if prompt.stem in (wording("en").copy_stem, wording("fi").copy_stem):
            return Reply(self.copies, (-0.1,), True)
        self.prompts.append(prompt)
        return Reply(self.reply, (-0.2, -0.1), True)

    def close(self):
        pass

    def _verdict(self, name, prompt):
        if name == "form":
            return self.form or ("yes_no" if prompt.question.split()[0] in YES_OR_NO else "fact")
        if name in ("cancer", "length", "nodes", "treatment", "finding", "gene", "criterion", "ended"):
            return getattr(self, name)(prompt.question)
        if name == "masked_treatment":
            return self.treatment(prompt.question)
        if name == "operation":
            verdict = self.treatment(prompt.question)
            return {"other": "never", "started": "completed", "ongoing": "completed"}.get(verdict, verdict)
        if name in ("choose", "detail"):
            return self.chooses(prompt.question)
        if name == "whose":
            return "relative" if "Mother" in prompt.question else "patient"
        if name == "follow_up":
            return "follows" if self.follows_up else "alone"
        verdict = self.quotes(prompt.question) if callable(self.quotes) else self.quotes
        if name == "relevance":
            return None if verdict else "silent"
        if verdict is True and name == "yes_no":
            return next((option for option in ("Yes", "No") if option in self._favoured(prompt)), "Unknown")
        return {True: "Yes", False: "Unknown"}.get(verdict, verdict)

    def _leaning(self, choice):
        asked = choice.wordings[0].question
        holds = self.quotes(asked) if callable(self.quotes) else self.quotes
        spelt = [option for option in choice.spellings if holds and option.lower() in asked.split("\n")[0].lower()]
        chances = {"silent": 0.55} | dict.fromkeys(spelt, 0.5)
        return Scores({option: math.log(chances.get(option, 0.001)) for option in choice.spellings})

    def _favoured(self, prompt):
        return self.favours(self.readings[-1].record, prompt) if callable(self.favours) else self.favours

    def _scores(self, choice, prompt):
        self.prompts.append(prompt)
        favoured = self._favoured(prompt)
        options = [o for o in choice.spellings if choice.certain is None or o in choice.certain or o in favoured]
        return Scores({option: math.log(0.8 if option in favoured else 0.05) for option in options}, mass=self.mass)
