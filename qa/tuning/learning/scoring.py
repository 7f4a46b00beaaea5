"""The loss of a lesson, and its options' scores by the engine's own search."""

from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor

from qa.engine.branches import Results
from qa.engine.chat import Chat
from qa.engine.distribution import Distribution
from qa.engine.requests import Choice, Scores, Tokens
from qa.engine.scoring import Search, run_searches
from qa.tuning.learning.lessons import Exercise, Packing, Parting, ways_to_truth
from qa.tuning.learning.network import Network

# Questions packed at once. More would need more memory, and be no faster.
PACKED_QUESTIONS = 6


class ReadRecord:
    """A record that the base model has read."""

    def __init__(self, network: Network, chat: Chat, reading: Tensor) -> None:
        self._network, self._chat, self._reading = network, chat, reading

    def losses(self, exercises: Sequence[Exercise]) -> Iterator[Tensor]:
        """A pack at a time, by exercise: minus the truth's `forced` score, averaged over the wordings."""
        for start in range(0, len(exercises), PACKED_QUESTIONS):
            yield self._packed_losses(exercises[start : start + PACKED_QUESTIONS])

    @torch.no_grad()
    def score(self, choices: Sequence[Choice]) -> list[list[Scores]]:
        searches = [Search(self._chat, choice) for choice in choices]
        for start in range(0, len(searches), PACKED_QUESTIONS):
            run_searches(self, searches[start : start + PACKED_QUESTIONS])
        return [search.scores() for search in searches]

    def after(self, paths: Iterable[Tokens]) -> Results:
        wanted = list(paths)
        return zip(wanted, map(Distribution, self._logits(wanted).cpu().numpy()), strict=True)

    def _logits(self, paths: Sequence[Tokens], among: Sequence[int] | None = None) -> Tensor:
        packing = Packing(paths)
        return self._network.logits(self._reading, packing, [packing.place[path] for path in paths], among)

    def _packed_losses(self, exercises: Sequence[Exercise]) -> Tensor:
        chat = self._chat
        asked = [(list(map(chat.suffix, each.choice.wordings)), ways_to_truth(chat, each)) for each in exercises]
        partings = [
            (prompt, parting) for prompts, ways in asked for prompt in prompts for way in ways for parting in way
        ]
        paths = list(dict.fromkeys(prompt + parting.path for prompt, parting in partings))
        tokens = list({way for _, parting in partings for way in parting.ways if way is not None})
        endings = getattr(chat, f"ends_{exercises[0].choice.ending}").tokens.tolist()
        logits = self._logits(paths, tokens + endings)
        scores = torch.cat([logits[:, : len(tokens)], logits[:, len(tokens) :].logsumexp(1, keepdim=True)], 1)
        rows, column = dict(zip(paths, scores, strict=True)), {way: at for at, way in enumerate([*tokens, None])}

        def of_spelling(prompt: Tokens, way: Sequence[Parting]) -> Tensor:
            shares = (rows[prompt + each.path][[column[way] for way in each.ways]].log_softmax(0) for each in way)
            return torch.stack([own[each.taken] for own, each in zip(shares, way, strict=True)]).sum()

        def of_truth(prompt: Tokens, ways: Sequence[Sequence[Parting]]) -> Tensor:
            return torch.stack([of_spelling(prompt, way) for way in ways]).logsumexp(0)

        return -torch.stack(
            [torch.stack([of_truth(prompt, ways) for prompt in prompts]).mean() for prompts, ways in asked]
        )
