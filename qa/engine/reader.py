"""One loaded model, and the record that it last read."""

import os
from collections.abc import Sequence
from pathlib import Path

from qa.engine.bindings import BATCH_TOKENS, Context, Model, Slot
from qa.engine.branches import RECORD_SEQUENCE, Branches, shared_length
from qa.engine.chat import Chat
from qa.engine.errors import BadModelFile, RecordTooLong
from qa.engine.gguf_file import check_gguf
from qa.engine.kept import KeptStates
from qa.engine.quoting import pick_passage
from qa.engine.requests import Checkpoint, Choice, Pick, Prompt, Reading, ReadResult, Reply, Scores, Tokens
from qa.engine.scoring import score_choices
from qa.engine.writing import write_replies

# Positions kept free after the longest question, for the reply and for the prompts that quote and check it.
REPLY_ROOM = 384
# Cells beyond one question's needs, so that many branches can be decoded together.
BRANCH_CELLS = 2048
# The context grows in steps, so that records of about the same length reuse it.
CONTEXT_STEP = 2048
# All readings begin alike. A saved state that shares no more than that is another patient's.
MIN_RESTORED = BATCH_TOKENS - 1


def default_threads() -> int:
    """Past some sixteen threads, llama.cpp spends more on waiting than it gains."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)


class LlamaReader:
    def __init__(
        self,
        path: Path,
        *,
        max_context: int | None = None,
        threads: int | None = None,
        gpu_layers: int = -1,
        flash_attention: bool | None = None,
        keep_bytes: int = 0,
    ) -> None:
        check_gguf(path)
        self.model = Model(path, gpu_layers)
        try:
            if self.model.is_recurrent:
                raise BadModelFile(f"{path.name} is a recurrent or hybrid model, which CCQA cannot run.")
            self.chat = Chat(self.model)
        except BadModelFile:
            self.model.close()
            raise
        self.limit = min(self.model.trained_context, max_context or self.model.trained_context)
        self._threads = threads or default_threads()
        self._flash_attention = flash_attention
        self._context: Context | None = None
        self._branches: Branches | None = None
        self._read: Tokens = ()
        self._kept = KeptStates(keep_bytes)
        self._worth_keeping = False

    def close(self) -> None:
        self._drop_context()
        self.model.close()

    def spare(self, reading: Reading, prompts: Sequence[Prompt]) -> int:
        longest = max((len(self.chat.suffix(prompt)) for prompt in prompts), default=0)
        return self.limit - len(self.chat.prefix(reading)) - longest - REPLY_ROOM

    def holds(self, reading: Reading) -> bool:
        tokens = self.chat.prefix(reading)
        return tokens == self._read or tokens in self._kept

    def read(
        self, reading: Reading, prompts: Sequence[Prompt], checkpoint: Checkpoint, keep: bool = False
    ) -> ReadResult:
        """Reads whatever of `reading` is not already held, leaving room for the longest of `prompts`.

        With `keep`, or if it is interrupted, the reading is saved when another takes its place.
        """
        tokens = self.chat.prefix(reading)
        needed = self.limit - self.spare(reading, prompts)
        if needed > self.limit:
            raise RecordTooLong(needed, self.limit)
        keep = keep or (self._worth_keeping and tokens == self._read)
        context = self._prepare(tokens, max(needed, len(tokens) + BRANCH_CELLS) + REPLY_ROOM)
        reused = len(self._read)
        self._worth_keeping = True
        for start in range(reused, len(tokens), BATCH_TOKENS):
            checkpoint(start, len(tokens))
            batch = tokens[start : start + BATCH_TOKENS]
            context.decode([Slot(token, start + i, (RECORD_SEQUENCE,), False) for i, token in enumerate(batch)])
            self._read += batch
        self._worth_keeping = keep
        length = len(tokens)
        limit = min(self.limit, context.cells)
        self._branches = Branches(context, length, limit, lambda: checkpoint(length, length))
        return ReadResult(length, reused)

    def score(self, choices: Sequence[Choice]) -> list[list[Scores]]:
        return score_choices(self.chat, self._fresh_branches(), choices)

    def write(self, prompt: Prompt, max_tokens: int, alternatives: int = 0) -> list[Reply]:
        return write_replies(self.chat, self._fresh_branches(), prompt, max_tokens, alternatives)

    def pick(self, prompt: Prompt, passages: Sequence[str], nothing: str | None) -> list[Pick]:
        return pick_passage(self.chat, self._fresh_branches(), prompt, passages, nothing)

    def _fresh_branches(self) -> Branches:
        if self._branches is None:
            raise RuntimeError("No record has been read.")
        # Work that was stopped half-way leaves branches that were never decoded.
        self._branches.clear()
        return self._branches

    def _prepare(self, tokens: Tokens, cells: int) -> Context:
        """A large enough context that holds as much of `tokens` as has been read before, and nothing else."""
        if self._branches:
            self._branches.clear()
            self._branches = None
        context = self._context
        too_small = context is None or context.cells < cells
        replaced = too_small or shared_length(self._read, tokens) < len(self._read)
        unsaved = replaced and self._worth_keeping and self._read not in self._kept
        if context and unsaved and context.state_size(RECORD_SEQUENCE) <= self._kept.budget:
            self._kept.put(self._read, context.save(RECORD_SEQUENCE))
        if context is None or too_small:
            self._drop_context()
            rounded = -(-cells // CONTEXT_STEP) * CONTEXT_STEP
            context = self._context = Context(self.model, rounded, self._threads, self._flash_attention)
        enough = len(tokens) - 1 if tokens in self._kept else MIN_RESTORED
        if kept := self._kept.closest(tokens, max(shared_length(self._read, tokens), enough)):
            context.truncate(RECORD_SEQUENCE, 0)
            self._read = kept[0] if context.restore(RECORD_SEQUENCE, kept[1]) else ()
        reused = shared_length(self._read, tokens)
        if reused < len(tokens):
            # Rounding depends on where batches begin, and a score must not depend on the patient before.
            reused -= reused % BATCH_TOKENS
        self._read = tokens[:reused]
        context.truncate(RECORD_SEQUENCE, reused)
        return context

    def _drop_context(self) -> None:
        if self._context:
            self._context.close()
        self._context, self._branches, self._read = None, None, ()
