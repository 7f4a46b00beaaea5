from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from qa.engine.distribution import Distribution, TokenGroup
from qa.engine.generation import write_reply
from qa.engine.requests import Prompt

END, SUFFIX = 9, (8, 8)
CHAT = SimpleNamespace(
    suffix=lambda _: SUFFIX, decode=lambda tokens: "".join(map(str, tokens)), ends_turn=TokenGroup(np.arange(10) == END)
)


class Saying:
    """A model that says this and then ends. After any other token it says what would spoil the reply."""

    def __init__(self, reply):
        self.whole, self.decodes, self.longest = (*SUFFIX, *reply, END), 0, 0

    def after(self, paths):
        self.decodes += 1
        for path in paths:
            self.longest = max(self.longest, len(path))
            token = self.whole[len(path)] if path == self.whole[:-1][: len(path)] else 7
            yield path, Distribution((np.arange(10) == token).astype(np.float32) * len(path))


TOKENS = st.lists(st.integers(0, 2), max_size=40).map(tuple)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(record=TOKENS, reply=TOKENS, most=st.integers(1, 45), stop=st.sampled_from(["", "22"]))
def test_guessing_from_the_record_never_changes_a_reply(record, reply, most, stop):
    model = Saying(reply)
    guessed = write_reply(CHAT, model, Prompt(""), most, stop, record)
    assert guessed == write_reply(CHAT, Saying(reply), Prompt(""), most, stop, ())
    assert model.longest < len(SUFFIX) + most


def test_a_copied_sentence_takes_few_decodes():
    sentence = (0, 1, 2, 3, 4, 5, 6, 0, 2, 4, 6, 1, 3, 5, 0, 3, 6, 2, 5, 1)
    model = Saying(sentence)
    reply = write_reply(CHAT, model, Prompt(""), 64, "", (4, 4, *sentence, 4, 4))
    assert (reply.text, reply.finished, model.decodes) == (CHAT.decode(sentence), True, 5)


@settings(derandomize=True, deadline=None)
@given(opening=TOKENS, loop=st.lists(st.integers(0, 6), min_size=1, max_size=30).map(tuple))
def test_a_reply_that_loops_is_cut_short(opening, loop):
    reply = write_reply(CHAT, Saying(opening + loop * 400), Prompt(""), 320, "", ())
    assert not reply.finished
    assert len(reply.text) <= len(opening) + 3 * (len(loop) + 7)


def test_what_is_said_twice_is_no_loop():
    said = (0, 1, 2, 3, 4, 5, 6, 0, 2, 4, 6, 1, 3, 5) * 2 + (1, 1, 1, 1)
    assert write_reply(CHAT, Saying(said), Prompt(""), 64, "", ()).finished
