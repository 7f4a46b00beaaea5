"""Whether llama.cpp and PyTorch make the same of an adapter. It is tried before any time is spent on learning."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from qa.engine.errors import BadModelFile
from qa.engine.reader import LlamaReader, carry_on
from qa.engine.requests import Choice, Reading, Scores
from qa.engine.self_test import FORK_TOLERANCE, FORK_TOLERANCE_SHARE, NOTE, SIDE
from qa.tuning.learning.export import write_adapter
from qa.tuning.learning.network import Network
from qa.tuning.learning.scoring import ReadRecord

TRIAL_SPREAD = 0.02


def scores_both_ways(
    network: Network, reader: LlamaReader, adapter: Path, reading: Reading, choices: Sequence[Choice]
) -> tuple[np.ndarray, np.ndarray]:
    """Every option's score by PyTorch with the network's weights, and by llama.cpp with the file."""
    record = reader.chat.prefix(reading)
    in_torch = ReadRecord(network, reader.chat, network.read(record)).score(choices)
    reader.read(reading, [prompt for choice in choices for prompt in choice.wordings], carry_on)
    return _flat(in_torch), _flat(reader.score(choices, adapter))


def check_agreement(network: Network, reader: LlamaReader, folder: Path) -> None:
    untrained, path = network.weights(), folder / "trial.gguf"
    network.set_weights({name: each + TRIAL_SPREAD * torch.randn_like(each) for name, each in untrained.items()})
    write_adapter(network, network.weights(), reader.model.architecture, "trial", path)
    ours, engines = scores_both_ways(network, reader, path, NOTE, [SIDE])
    network.set_weights(untrained)
    path.unlink()
    if not (gap := np.abs(ours - engines).max()) <= FORK_TOLERANCE - FORK_TOLERANCE_SHARE * ours.min():
        raise BadModelFile(f"This model cannot be tuned: its scores in PyTorch are off by {gap:.2f}.")


def _flat(scores: Sequence[Sequence[Scores]]) -> np.ndarray:
    return np.array([score for wordings in scores for each in wordings for score in each.options.values()])
