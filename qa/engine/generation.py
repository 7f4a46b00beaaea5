"""Greedy replies."""

from qa.engine.branches import Branches
from qa.engine.chat import Chat
from qa.engine.requests import Prompt, Reply, Tokens


def write_reply(chat: Chat, branches: Branches, prompt: Prompt, max_tokens: int, stop: str) -> Reply:
    suffix = chat.suffix(prompt)
    tokens: Tokens = ()
    logprobs: list[float] = []
    text, finished = "", False
    while not finished and len(logprobs) < max_tokens:
        ((_, following),) = branches.after([suffix + tokens])
        token = following.likeliest()
        logprobs.append(float(following.of([token])[0]))
        if not (finished := bool(chat.ends_turn.members[token])):
            tokens += (token,)
            text = chat.decode(tokens).replace("\0", "").lstrip()
            if finished := bool(stop and stop in text):
                text = text.partition(stop)[0]
    return Reply(text.strip(), tuple(logprobs), finished)
