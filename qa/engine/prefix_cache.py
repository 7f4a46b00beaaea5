"""The record that a model has open, and those that it has put aside. Nothing is read twice that need not be."""

import copy
from contextlib import suppress
from enum import IntEnum

from ccqa_core.messages import Message
from qa.engine import machine
from qa.engine.bindings.context import Context, Slot
from qa.engine.bindings.model import Model
from qa.engine.branches import RECORD_SEQUENCE, Branches, TreeBranches
from qa.engine.errors import OutOfMemory
from qa.engine.kept.disk import Locker, Stored, Writer
from qa.engine.kept.memory import Kept, KeptStates
from qa.engine.recurrent import RecurrentBranches
from qa.engine.requests import Checkpoint, Tokens
from qa.engine.runtime_settings import DecodeSettings, Overrides, choose_settings
from qa.engine.trie import shared_length

# Cells beyond one question's needs, so that many branches can be decoded together.
BRANCH_CELLS = 2560
# A second, small context holds the instructions that are followed with no record in sight.
APART_CELLS = 2048
# The context grows in steps, so that records of about the same length reuse it.
CONTEXT_STEP = 2048
# A reading no longer than this is as soon read again as taken up from an earlier version.
SHORT_READING = 255
# A new note changes no more than this of a reading's end: the words that close the record.
CLOSING_TOKENS = 32
# So many tokens come back from the disk in the time that one is read.
RESTORED_A_READ = 32


def rounded_cells(cells: int) -> int:
    return -(-cells // CONTEXT_STEP) * CONTEXT_STEP


class Keep(IntEnum):
    NO = 0
    UNTIL_RESUMED = 1
    YES = 2


class PrefixCache:
    def __init__(
        self, model: Model, limit: int, overrides: Overrides, keep_bytes: int, branch_cells: int = BRANCH_CELLS
    ) -> None:
        self.kept = KeptStates(keep_bytes)
        self.writer = Writer()
        self.context: Context | None = None
        self.tokens: Tokens = ()
        self._model, self._limit, self._overrides, self._branch_cells = model, limit, overrides, branch_cells
        self._branches: Branches | None = None
        self._keep = Keep.NO
        # That of the open record's owner, and what is known to be in it.
        self._locker: Locker | None = None
        self._in_locker: Tokens = ()
        self._largest_batch = self.settings_for(0).batch

    def close(self) -> None:
        if self.context:
            self.context.close()
        self.context, self._branches, self.tokens, self._keep = None, None, (), Keep.NO

    def another(self) -> "PrefixCache":
        """With a context of its own, and the same kept states."""
        other = copy.copy(self)
        other.context = None
        other.close()
        return other

    def retire(self) -> None:
        """Closes, but first keeps what is to be kept."""
        try:
            self._keep_open_record()
        finally:
            self.close()

    def store(self) -> None:
        if self._locker and self._locker.writes and self.tokens != self._in_locker:
            self._keep_open_record(lasting=True)

    def _keep_open_record(self, lasting: bool = False) -> None:
        if self.context and self.tokens and self._keep and not self.context.failed:
            if self._branches:
                self._branches.clear()
            self._put_aside(self.context, once=self._keep != Keep.YES, lasting=lasting)

    def settings_for(self, length: int) -> DecodeSettings:
        return choose_settings(self._overrides, self._model.workload, length)

    def holds(self, tokens: Tokens) -> bool:
        return bool(self.context and not self.context.failed and tokens == self.tokens) or tokens in self.kept

    def interrupted(self) -> None:
        self._keep = max(self._keep, Keep.UNTIL_RESUMED)

    def open(
        self, tokens: Tokens, needed: int, checkpoint: Checkpoint, keep: bool, locker: Locker | None = None
    ) -> tuple[Branches, int]:
        """Reads what is not yet held, in a context of `needed` cells or more. Also returns how much was held."""
        keep = keep or (self._keep == Keep.YES and tokens[: len(self.tokens)] == self.tokens)
        context = self._prepare(tokens, max(needed, len(tokens) + self._branch_cells))
        if locker != self._locker:
            self._locker, self._in_locker = locker, ()
        if locker and self.tokens != tokens:
            self._take_from(locker, context, tokens)
        context.batch = self.settings_for(len(tokens)).batch
        reused = len(self.tokens)
        self._keep = Keep.UNTIL_RESUMED
        # A model that cannot rewind takes a new note up from a state saved just before the end.
        mark = len(tokens) - CLOSING_TOKENS if keep and not self._model.can_rewind else 0
        while (start := len(self.tokens)) < len(tokens):
            checkpoint(start, len(tokens))
            end = start + context.batch
            batch = tokens[start : min(end, mark) if start < mark else end]
            context.decode([Slot(token, start + i, (RECORD_SEQUENCE,), False) for i, token in enumerate(batch)])
            context.wait()
            self.tokens += batch
            if len(self.tokens) == mark > SHORT_READING:
                self._put_aside(context, once=False)
        self._keep = Keep.YES if keep else Keep.NO
        if self._branches is None:
            kind = RecurrentBranches if self._model.is_recurrent else TreeBranches
            self._branches = kind(context, len(tokens), min(self._limit, context.cells))
        return self._branches, reused

    def _prepare(self, tokens: Tokens, cells: int) -> Context:
        """A large enough context that holds as much of `tokens` as has been read before, and nothing else."""
        if self.context and self.context.failed:
            self.close()
        context = self.context
        suits = context is not None and context.cells >= cells and not self._needlessly_slow(context, tokens, cells)
        if context and suits and tokens == self.tokens:
            return context
        if self._branches:
            self._branches.clear()
            self._branches = None
        if context and self.tokens and not (suits and tokens[: len(self.tokens)] == self.tokens):
            moving = self._reusable(self.tokens, tokens) > 0 and not suits
            if self._keep or moving:
                self._put_aside(context, once=self._keep != Keep.YES)
        self._keep = Keep.NO
        if context is None or not suits:
            self.close()
            context = self.context = self._new_context(rounded_cells(cells))
        live = self._reusable(self.tokens, tokens)
        if best := self.kept.best_for(tokens, lambda held: self._reusable(held, tokens), live):
            self.tokens = best[0] if context.restore(RECORD_SEQUENCE, best[1].state) else ()
        self._cut_to_reusable(context, tokens)
        return context

    def _take_from(self, locker: Locker, context: Context, tokens: Tokens) -> None:
        """If it holds so much more of `tokens` than the context does, that restoring it is worth the while."""
        self.writer.wait(locker)
        stored = locker.contents()
        gains = {held: self._reusable(held, tokens) - len(self.tokens) - len(held) / RESTORED_A_READ for held in stored}
        best = max(gains, key=gains.__getitem__, default=None)
        if best is None or gains[best] <= 0 or not self._free_memory(stored[best].size):
            return
        if (state := locker.load(stored[best])) is not None:
            self.tokens = self._in_locker = best if context.restore(RECORD_SEQUENCE, state) else ()
            self._cut_to_reusable(context, tokens)

    def _cut_to_reusable(self, context: Context, tokens: Tokens) -> None:
        reused = self._reusable(self.tokens, tokens)
        if not reused:
            context.clear()
        elif reused < len(self.tokens):
            context.rewind(reused)
        self.tokens = tokens[:reused]

    def _needlessly_slow(self, context: Context, tokens: Tokens, cells: int) -> bool:
        """The record before had its cache in the host's memory, and this one's may fit on the GPU."""
        fits = cells <= self._model.placement.cache_cells
        return context.cache_on_host and fits and not self._reusable(self.tokens, tokens)

    def _reusable(self, held: Tokens, tokens: Tokens) -> int:
        """How much of `tokens` need not be read, given a state that holds `held`."""
        if held == tokens:
            return len(held)
        shared = shared_length(held, tokens)
        if not self._model.can_rewind:
            return shared if shared == len(held) else 0
        if shared == len(held) or SHORT_READING < shared >= len(held) - CLOSING_TOKENS:
            return shared
        # Rounding depends on where batches begin, and a score must not depend on the patient before.
        return shared - shared % self._largest_batch

    def _put_aside(self, context: Context, once: bool, lasting: bool = False) -> None:
        """Work that will soon be taken up again goes to the disk only if memory cannot hold it."""
        size = context.state_size(RECORD_SEQUENCE)
        fits = size <= self.kept.budget
        locker = self._locker_lacking_record() if lasting or not (once and fits) else None
        to_memory = fits and self.tokens not in self.kept
        if not (to_memory or locker) or not self._free_memory(size):
            return
        if to_memory:
            self.kept.make_room(size)
        state = context.save(RECORD_SEQUENCE)
        if to_memory:
            self.kept.put(self.tokens, Kept(state, once))
        if locker:
            self.writer.write(locker, self.tokens, state, self._outdated(locker) if locker.replaces else [])
            self._in_locker = self.tokens

    def _locker_lacking_record(self) -> Locker | None:
        if not (locker := self._locker) or not locker.writes or self.tokens == self._in_locker:
            return None
        self.writer.wait(locker)
        if stored := locker.contents().get(self.tokens):
            locker.touch(stored)
            self._in_locker = self.tokens
        return None if stored else locker

    def _outdated(self, locker: Locker) -> list[Stored]:
        """What the open record has grown from. A model that cannot rewind needs the state from just before its end."""
        longest = len(self.tokens) - (0 if self._model.can_rewind else CLOSING_TOKENS)
        return [
            stored
            for held, stored in locker.contents().items()
            if len(held) < longest and shared_length(held, self.tokens) >= len(held) - CLOSING_TOKENS
        ]

    def _new_context(self, cells: int) -> Context:
        if cells <= self._model.placement.cache_cells:
            with suppress(OutOfMemory):  # another context, or another process, has taken the room
                return self._make_context(cells, cache_on_host=False)
        return self._make_context(cells, cache_on_host=self._model.workload.on_gpu)

    def _make_context(self, cells: int, *, cache_on_host: bool) -> Context:
        plan = self.settings_for(0)
        # The system would promise the memory, and kill the worker when it came to be used.
        on_cpu = 1 if cache_on_host else self._model.on_host
        if not self._free_memory(round(on_cpu * self._model.workload.cache_bytes(cells, plan.cache_type))):
            raise OutOfMemory(Message("hold {count:,} tokens", count=cells))
        return Context(self._model, cells, plan, cache_on_host=cache_on_host)

    def _free_memory(self, size: int) -> bool:
        """Waits for a state to be written, and gives up kept ones, if that is what it takes."""
        if size > (machine.available_bytes() or size):
            self.writer.wait()
        available = machine.available_bytes()
        if available is None or size <= available:
            return True
        if size > available + self.kept.bytes:
            return False
        self.kept.shrink_to(self.kept.bytes - (size - available))
        return True
