"""Trains the rounds one after another. At any step it can be saved, and taken up again with the same result."""

import math
import os
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import Any

import torch

from qa.engine.chat import Chat
from qa.tuning.learning.lessons import Lesson
from qa.tuning.learning.network import Network, Weights
from qa.tuning.learning.rounds import Round, plan_rounds
from qa.tuning.learning.scoring import ReadRecord
from qa.tuning.learning.shelf import Shelf

LEARNING_RATE, WARM_UP_STEPS, RECORDS_A_STEP, GRADIENT_LIMIT = 2e-3, 20, 2, 1.0
# Epochs without a new lowest loss before it stops. While the rate is high, one may be worse by chance.
PATIENCE = 2
CHECKPOINT_SECONDS = 60
# The time that each kind of work takes on one record, roughly, for the share done.
COSTS = {"read": 3.0, "learn": 1.0, "loss": 0.55, "score": 1.0}

# By label, each wording's scores by option and its unexplored mass.
Scored = dict[int, list[tuple[dict[str, float], float | None]]]


@dataclass
class Place:
    """How far the course has come. Plain values only, so that loading a checkpoint runs no code."""

    round: int = 0
    epoch: int = 0
    step: int = 0
    taught_losses: list[float] = field(default_factory=list)
    losses: list[dict[str, Any]] = field(default_factory=list)
    # Zero until the first round has found how many are best.
    epochs: int = 0
    scored: list[Scored] = field(default_factory=list)


class Course:
    def __init__(
        self, network: Network, chat: Chat, lessons: Sequence[Lesson], folder: Path, budget: int, most: int
    ) -> None:
        self.rounds = plan_rounds(lessons)
        self.shelf = Shelf(network, folder, budget)
        self.place, self.stage = Place(), "reading"
        # Called after each record, and after each checkpoint. They may raise to stop the work.
        self.advanced: Callable[[], None] = lambda: None
        self.saved: Callable[[], None] = lambda: None
        self._network, self._chat, self._lessons, self._most = network, chat, lessons, most
        self._checkpoint, self._saved_at = folder / "checkpoint.pt", time.monotonic()
        self._first = self._best = network.weights()
        self._optimiser = self._new_optimiser()
        self._unread, self._beyond_place = len(lessons), 0.0
        # By this process. An early stop lessens the work left, but says nothing of the pace.
        self.work_done = 0.0
        self.whole_work = self.work_left()
        self._unread = sum(not self.shelf.holds(lesson) for lesson in lessons)
        if self._checkpoint.exists():
            self._load()

    def run(self) -> Weights:
        self._read_all()
        while True:
            this = self.rounds[self.place.round]
            self.stage = this.kind
            self._train(this)
            if this.kind == "final":
                return self._network.weights()
            self.place.scored.append(self._score(this.set_aside))
            self.place.round, self.place.epoch, self._beyond_place = self.place.round + 1, 0, 0.0
            self._network.set_weights(self._first)
            self._optimiser = self._new_optimiser()
            self._save()

    def work_left(self) -> float:
        """In records learnt from. It falls faster where the first round stops early."""
        place, epochs = self.place, self.place.epochs or self._most
        whole = sum(
            COSTS["learn"] * epochs * len(each.taught) + COSTS["score"] * len(each.set_aside)
            for each in self.rounds[place.round :]
        )
        learnt = min(place.epoch, epochs) * len(self.rounds[place.round].taught) + place.step * RECORDS_A_STEP
        checks = 0 if place.epochs else (epochs + 1 - len(place.losses)) * len(self.rounds[0].set_aside)
        return whole + COSTS["read"] * self._unread + COSTS["loss"] * checks - learnt - self._beyond_place

    def _read_all(self) -> None:
        for lesson in filterfalse(self.shelf.holds, self._lessons):
            if self.shelf.has_room(self._network.reading_bytes(len(lesson.record))):
                self.shelf.reading(lesson)
                self.saved()
            self._unread -= 1
            self._advance(COSTS["read"])

    def _train(self, this: Round) -> None:
        place = self.place
        while not place.epochs or place.epoch < place.epochs:
            if not place.epochs and not place.losses:
                self._check_set_aside(this)
            self._epoch(this)
            if not place.epochs:
                self._check_set_aside(this)

    def _check_set_aside(self, this: Round) -> None:
        """The first round stops when this loss no longer falls, and goes back to where it was lowest."""
        place, losses = self.place, []
        for lesson in this.set_aside:
            with torch.no_grad():
                losses += torch.cat(list(self._open(lesson).losses(lesson.exercises))).tolist()
            self._did("loss")
        loss, self._beyond_place = _mean(losses), 0.0
        training = _mean(place.taught_losses) if place.epoch else None
        place.losses.append({"epoch": place.epoch, "training": training, "set_aside": loss})
        best = min(place.losses[1:], key=lambda each: each["set_aside"])["epoch"] if place.epoch else 0
        if best == place.epoch:
            self._best = self._network.weights()
        if place.epoch in (best + PATIENCE, self._most):
            place.epochs = best
            self._network.set_weights(self._best)

    def _epoch(self, this: Round) -> None:
        place = self.place
        order = random.Random(f"{place.round} {place.epoch}").sample(this.taught, len(this.taught))
        steps = math.ceil(len(order) / RECORDS_A_STEP)
        total = steps * (place.epochs or self._most)
        if place.step == 0:
            place.taught_losses = []
        while place.step < steps:
            if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
                self._save()
            done = place.epoch * steps + place.step
            rate = LEARNING_RATE * min((done + 1) / WARM_UP_STEPS, (total - done) / max(total - WARM_UP_STEPS, 1))
            self._step(order[place.step * RECORDS_A_STEP :][:RECORDS_A_STEP], rate)
            place.step += 1
            self._advance(COSTS["learn"] * RECORDS_A_STEP)
        place.epoch, place.step = place.epoch + 1, 0

    def _step(self, batch: Sequence[Lesson], rate: float) -> None:
        count = sum(len(lesson.exercises) for lesson in batch)
        for lesson in batch:
            for losses in self._open(lesson).losses(lesson.exercises):
                torch.autograd.backward(losses.sum() / count)
                self.place.taught_losses += losses.tolist()
        torch.nn.utils.clip_grad_norm_(self._network.parameters.values(), GRADIENT_LIMIT, error_if_nonfinite=True)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        self._optimiser.zero_grad()

    def _score(self, lessons: Sequence[Lesson]) -> Scored:
        scored: Scored = {}
        for lesson in lessons:
            found = self._open(lesson).score([exercise.choice for exercise in lesson.exercises])
            for exercise, wordings in zip(lesson.exercises, found, strict=True):
                scored[exercise.label] = [(each.options, each.unexplored) for each in wordings]
            self._did("score")
        return scored

    def _open(self, lesson: Lesson) -> ReadRecord:
        return ReadRecord(self._network, self._chat, self.shelf.reading(lesson))

    def _did(self, kind: str) -> None:
        self._beyond_place += COSTS[kind]
        self._advance(COSTS[kind])

    def _advance(self, work: float) -> None:
        self.work_done += work
        self.advanced()

    def _new_optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self._network.parameters.values(), LEARNING_RATE, betas=(0.9, 0.99), fused=True)

    def _labels(self) -> list[int]:
        return [exercise.label for lesson in self._lessons for exercise in lesson.exercises]

    def _save(self) -> None:
        state = {
            "labels": self._labels(),
            "place": vars(self.place),
            "weights": (self._first, self._best, self._network.weights()),
            "optimiser": self._optimiser.state_dict(),
        }
        part = self._checkpoint.with_suffix(".part")
        with part.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        part.replace(self._checkpoint)
        self._saved_at = time.monotonic()
        self.saved()

    def _load(self) -> None:
        state = torch.load(self._checkpoint, self._network.device, weights_only=True)
        # As after a change of CCQA_MAX_CONTEXT. The folds are others, and would set aside patients already learnt.
        if state["labels"] != self._labels():
            return
        self.place = Place(**state["place"])
        self._first, self._best, weights = state["weights"]
        self._network.set_weights(weights)
        self._optimiser.load_state_dict(state["optimiser"])


def _mean(values: Sequence[float]) -> float:
    return round(sum(values) / len(values), 4)
