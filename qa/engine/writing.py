"""Free replies: the greedy one, and beside it those that start with the next likeliest first words."""

from dataclasses import dataclass

import numpy as np

from qa.engine.branches import Branches
from qa.engine.chat import Chat
from qa.engine.requests import Prompt, Reply, Tokens

# A first token this much less likely than the best is not worth a reply of its own.
ALTERNATIVE_SHARE = 0.15


@dataclass
class _Draft:
    tokens: Tokens
    logprobs: tuple[float, ...]


def write_replies(chat: Chat, branches: Branches, prompt: Prompt, max_tokens: int, alternatives: int) -> list[Reply]:
    suffix = chat.suffix(prompt)
    ((_, first),) = branches.after([suffix])
    starts = [int(token) for token in np.argsort(-first)[: alternatives + 1]]
    floor = first[starts[0]] + np.log(ALTERNATIVE_SHARE)
    drafts = [_Draft((token,), (float(first[token]),)) for token in starts if first[token] >= floor]

    def text(draft: _Draft) -> str:
        return chat.decode(tuple(token for token in draft.tokens if not chat.ends_turn[token])).lstrip()

    def finished(draft: _Draft) -> bool:
        # A reply opened with a stem is a line of a form, and after a blank line the model makes up the next.
        return bool(chat.ends_turn[draft.tokens[-1]] or (prompt.stem and "\n\n" in text(draft)))

    while going := {suffix + d.tokens: d for d in drafts if not finished(d) and len(d.tokens) < max_tokens}:
        for path, logprobs in branches.after(going):
            token = int(logprobs.argmax())
            going[path].tokens += (token,)
            going[path].logprobs += (float(logprobs[token]),)
    return [
        Reply((text(d).partition("\n\n")[0] if prompt.stem else text(d)).strip(), d.logprobs, finished(d))
        for d in drafts
    ]
