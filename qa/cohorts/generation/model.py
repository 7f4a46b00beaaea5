"""What the pipeline asks of a language model: to write, to choose, and to go on with one of some words."""

from collections.abc import Callable, Sequence
from string import ascii_uppercase

import numpy as np

from qa.engine.requests import Choice, Prompt, Reader, Reading, Reply

# A small model favours a letter whatever it stands for, so a choice counts only if it wins like this in every order.
SURE = 0.8
# The odds by which a line's value must beat the one that the question's words suggest.
OVERRULES = 4.0


class Model:
    """`reader` is called on first use, since most questions need no model. `pause` may raise to stop the work."""

    def __init__(self, reader: Callable[[], Reader], pause: Callable[[], None] = lambda: None) -> None:
        self._reader, self._pause = reader, pause

    def write(self, reading: Reading, prompt: Prompt, max_tokens: int) -> Reply:
        return self._having_read(reading, [prompt]).write(prompt, max_tokens, stop="\n\n")

    def choose(self, question: str, ask: str, options: Sequence[str]) -> int | None:
        """The index of the option that the model is sure of, if there is one."""
        letters = ascii_uppercase[: len(options)]
        orders = [[(first + step) % len(options) for step in range(len(options))] for first in range(len(options))]
        lists = ("\n".join(f"{a}. {options[i]}" for a, i in zip(letters, order, strict=True)) for order in orders)
        prompts = tuple(Prompt(f"\n\n{ask}\n{listed}\nAnswer with its letter.", "Answer:") for listed in lists)
        reading = Reading("You help an epidemiologist to query a database of patients.", f"Question: {question}")
        choice = Choice(prompts, {letter: (f" {letter}",) for letter in letters})
        winners = set()
        for order, scores in zip(orders, self._having_read(reading, prompts).score([choice])[0], strict=True):
            logs = np.array([scores.options[letter] for letter in letters])
            shares = np.exp(logs - np.logaddexp.reduce(logs))
            winners.add(order[int(shares.argmax())] if shares.max() >= SURE else None)
        return winners.pop() if len(winners) == 1 else None

    def go_on(self, reading: Reading, written: str, options: Sequence[str]) -> str:
        """Constrained decoding: the likeliest end of the line, of only these options. The first is favoured."""
        prompt = Prompt("", written)
        choice = Choice((prompt,), {option: (f" {option}",) for option in options}, "forced", "line")
        ((scores,),) = self._having_read(reading, [prompt]).score([choice])
        return max(options, key=lambda option: scores.options[option] + np.log(OVERRULES) * (option == options[0]))

    def _having_read(self, reading: Reading, prompts: Sequence[Prompt]) -> Reader:
        reader = self._reader()
        reader.read(reading, prompts, lambda done, total: self._pause())
        return reader
