"""Turns a reading and a prompt into tokens, through the model file's own chat template."""

import datetime as dt
import re
from functools import cache, cached_property, lru_cache
from typing import NoReturn

import jinja2
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from qa.engine.bindings.model import Model
from qa.engine.distribution import TokenGroup
from qa.engine.errors import BadModelFile
from qa.engine.requests import Prompt, Reading, Tokens

# Some templates print the date, which would make the same question score differently each day.
TEMPLATE_DATE = dt.date(2025, 1, 1)

# The template only ever sees these markers. People's text goes in afterwards, as plain tokens.
_MARKER = re.compile("\ue000(\\w+)\ue001")

# How reasoning models open their thoughts, and what closes them with nothing thought.
_THOUGHTS = {
    "<think>": "\n\n</think>\n\n",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "<|channel|>": "final<|message|>",
}


def _marker(name: str) -> str:
    return f"\ue000{name}\ue001"


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)


class Chat:
    def __init__(self, model: Model) -> None:
        if not model.chat_template:
            raise BadModelFile("The model file has no chat template. Use an instruction-tuned model.")
        self._model = model
        self._adds_space = self._bytes(model.tokenize("a", special=False)) != b"a"
        self._newline = model.tokenize("\n", special=False)
        self.spell = lru_cache(maxsize=20_000)(self.text)
        try:
            self._layout = cache(self._laid_out)
            self._layout(0), self._layout(1)
        except jinja2.TemplateError as error:
            raise BadModelFile(f"The model's chat template does not work: {error}") from error
        self.prefix = lru_cache(maxsize=8)(self._prefix)
        self._openers = {tokens[0]: tag for tag in _THOUGHTS if len(tokens := self._tokenize(tag, special=True)) == 1}
        turn = self._layout(0)[-1]
        self._turn_change = self._tokenize(turn, special=True)
        self.thinking_skipped = any(tag in turn for tag in _THOUGHTS)
        if tag := next(filter(turn.rstrip().endswith, _THOUGHTS), None):
            self._turn_change = self._tokenize(turn.rstrip() + _THOUGHTS[tag], special=True)

    @property
    def may_think(self) -> bool:
        return bool(self._openers) and not self.thinking_skipped

    def skip_thinking(self, first: int) -> None:
        """If the model begins its replies with a token that opens a thought, they now begin after an empty one."""
        if tag := self._openers.get(first):
            self._turn_change += self._tokenize(tag + _THOUGHTS[tag], special=True)
            self.thinking_skipped = True

    @property
    def has_system_role(self) -> bool:
        """Without one, the instructions open the user's first message."""
        return self._layout(0)[2] != "\n\n"

    def _prefix(self, reading: Reading) -> Tokens:
        texts = {"system": reading.system, "record": reading.record}
        for number, (asked, replied) in enumerate(reading.examples):
            texts |= {f"user{number}": asked, f"assistant{number}": replied}
        layout = self._layout(len(reading.examples))
        tokens = self._model.tokenize(layout[0], special=True)
        for index, part in enumerate(layout[1:-1]):
            tokens += self._tokenize(part, special=True) if index % 2 else self.text(texts[part])
        if self._model.wants_bos and tokens[:1] != (self._model.bos,):
            tokens = (self._model.bos, *tokens)
        return tokens

    def suffix(self, prompt: Prompt) -> Tokens:
        return self.text(prompt.question) + self._turn_change + self.text(prompt.stem)

    def text(self, text: str) -> Tokens:
        """Plain text only. llama.cpp parses user-defined tokens such as <think> even when told not to."""
        tokens: list[int] = []
        for token in self._tokenize(text, special=False):
            if self._model.is_reserved(token) and (piece := self.decode((token,))).startswith(("<", "[")):
                for character in piece:
                    tokens += self._tokenize(character, special=False)
            else:
                tokens.append(token)
        return tuple(tokens)

    def decode(self, tokens: Tokens) -> str:
        return self._bytes(tokens).decode(errors="replace")

    @cached_property
    def ends_turn(self) -> TokenGroup:
        return TokenGroup(self._model.ends_turn)

    @cached_property
    def ends_line(self) -> TokenGroup:
        return TokenGroup(self._model.ends_turn | np.array([c == "\n" for c in self._first_characters]))

    @cached_property
    def ends_word(self) -> TokenGroup:
        breaks = [c not in ("", "\ufffd") and not c.isalnum() for c in self._first_characters]
        return TokenGroup(self._model.ends_turn | np.array(breaks))

    @cached_property
    def ends_clause(self) -> TokenGroup:
        breaks = [c != "" and c in ".,;:!\n" for c in self._first_characters]
        return TokenGroup(self._model.ends_turn | np.array(breaks))

    @cached_property
    def _first_characters(self) -> list[str]:
        return [self.decode((token,))[:1] for token in range(self._model.vocabulary_size)]

    def _bytes(self, tokens: Tokens) -> bytes:
        return b"".join(map(self._model.piece, tokens))

    def _tokenize(self, text: str, *, special: bool) -> Tokens:
        # SentencePiece puts a space before each text. Behind a newline, that space is dropped with it.
        if self._adds_space:
            tokens = self._model.tokenize("\n" + text, special=special)
            if tokens[: len(self._newline)] == self._newline:
                return tokens[len(self._newline) :]
        return self._model.tokenize(text, special=special)

    def _laid_out(self, examples: int) -> list[str]:
        """The rendered template as markup, marker name, markup, …, ending with the change of turn."""
        turns = [(role, _marker(f"{role}{number}")) for number in range(examples) for role in ("user", "assistant")]
        turns.append(("user", _marker("record")))
        try:
            layout = self._render([("system", _marker("system")), *turns])
        except jinja2.TemplateError:
            layout = []
        if "system" not in layout[1::2]:
            layout = self._render([("user", f"{_marker('system')}\n\n{turns[0][1]}"), *turns[1:]])
        if layout[-2:-1] != ["record"]:
            _refuse("it leaves out the user's message")
        return layout

    def _render(self, turns: list[tuple[str, str]]) -> list[str]:
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        rendered = environment.from_string(self._model.chat_template).render(
            messages=[{"role": role, "content": content} for role, content in turns],
            add_generation_prompt=True,
            enable_thinking=False,
            bos_token=self.decode((self._model.bos,)) if self._model.bos >= 0 else "",
            eos_token=self.decode((self._model.eos,)) if self._model.eos >= 0 else "",
            raise_exception=_refuse,
            strftime_now=TEMPLATE_DATE.strftime,
        )
        return _MARKER.split(rendered)
