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
    starts = first.likeliest(alternatives + 1)
    logprobs = first.of(starts)
    floor = logprobs[0] + np.log(ALTERNATIVE_SHARE)
    drafts = [_Draft((token,), (float(p),)) for token, p in zip(starts, logprobs, strict=True) if p >= floor]
    ends_turn = chat.ends_turn.members

    def text(draft: _Draft) -> str:
        return chat.decode(tuple(token for token in draft.tokens if not ends_turn[token])).lstrip()

    def finished(draft: _Draft) -> bool:
        # A reply opened with a stem is a line of a form, and after a blank line the model makes up the next.
        return bool(ends_turn[draft.tokens[-1]] or (prompt.stem and "\n\n" in text(draft)))

    while going := {suffix + d.tokens: d for d in drafts if not finished(d) and len(d.tokens) < max_tokens}:
        for path, following in branches.after(going):
            (token,) = following.likeliest()
            going[path].tokens += (token,)
            going[path].logprobs += (float(following.of([token])[0]),)
    return [
        Reply((text(d).partition("\n\n")[0] if prompt.stem else text(d)).strip(), d.logprobs, finished(d))
        for d in drafts
    ]
