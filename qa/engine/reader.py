"""One loaded model, and the record that it last read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from qa.engine.bindings import ggml
from qa.engine.branches import Branches
from qa.engine.chat import Chat
from qa.engine.errors import EngineError, RecordTooLong
from qa.engine.generation import write_reply
from qa.engine.gguf_file import size_and_stamp
from qa.engine.kept.disk import Locker
from qa.engine.kept.memory import budget_beside
from qa.engine.loading import load_model
from qa.engine.prefix_cache import APART_CELLS, BRANCH_CELLS, PrefixCache
from qa.engine.requests import Checkpoint, Choice, Prompt, Reading, ReadResult, Reply, Scores, Tokens
from qa.engine.runtime_settings import Overrides, choose_settings
from qa.engine.scoring import Search, in_groups, run_searches

# Positions kept free after the longest question, for the reply and for the prompts that quote and check it.
REPLY_ROOM = 384
# Those instructions take turns in their context, and are kept meanwhile. They hold nothing of a patient.
APART_KEEP_BYTES = 2**30
# Interruptions can nest, but not deeply.
UNFINISHED_READINGS, UNFINISHED_SEARCHES = 4, 200


def carry_on(read: int, total: int) -> None:
    """The checkpoint of work that nothing interrupts."""


def _run(branches: Branches, searches: Sequence[Search]) -> None:
    for group in in_groups(searches, branches.room):
        branches.clear()
        run_searches(branches, group)


class LlamaReader:
    def __init__(
        self,
        path: Path,
        *,
        max_context: int | None = None,
        overrides: Overrides | None = None,
        gpu_layers: int = -1,
        gpus: Sequence[str] = (),
        keep_bytes: int | None = 0,
        sha256: str = "",
        instructions: Locker | None = None,
    ) -> None:
        """`keep_bytes` of None is sized from the machine. States on disk are told apart by the file's `sha256`."""
        overrides = overrides or Overrides()
        self.model = load_model(path, gpu_layers, gpus, max_context, overrides)
        self.limit = min(self.model.trained_context, max_context or self.model.trained_context)
        plan = choose_settings(overrides, self.model.workload, 0)
        if keep_bytes is None:
            cache = self.model.workload.cache_bytes(self.limit + BRANCH_CELLS + APART_CELLS, plan.cache_type)
            keep_bytes = budget_beside(self.model.on_host * (size_and_stamp(path)[0] + cache))
        self._kind = f"{sha256 or path} {ggml.VERSION} {plan.attention} {plan.cache_type}"
        self._instructions = instructions and instructions.of_kind(self._kind)
        self.cache = PrefixCache(self.model, self.limit, overrides, keep_bytes)
        self._apart = PrefixCache(self.model, self.model.trained_context, overrides, APART_KEEP_BYTES, APART_CELLS // 4)
        self._apart_in_use = False
        self._branches: Branches | None = None
        self._searches: list[Search] = []
        self._unfinished: dict[Tokens, list[Search]] = {}
        try:
            self.chat = Chat(self.model)
            if self.chat.may_think:
                self.chat.skip_thinking(self._first_token())
        except EngineError:
            self.close()
            raise

    def close(self) -> None:
        self._branches = None
        self.finish_writing()
        self.cache.close()
        self._apart.close()
        self.model.close()

    def finish_writing(self) -> None:
        self.cache.writer.wait()
        self._apart.writer.wait()

    def warm_up(self) -> None:
        """Spares the first question the pass over the vocabulary."""
        _ = self.chat.ends_word, self.chat.ends_clause

    def facts(self) -> dict[str, Any]:
        """Makes no call into llama.cpp, so another thread may ask."""
        model, contexts = self.model, (self.cache.context, self._apart.context)
        shares = model.placement.shares
        return {
            "layers": model.layers + 1,
            "layers_offloaded": model.layers_offloaded,
            "gpus": [{"name": gpu.description, "layers": count, "bytes": gpu.total} for gpu, count in shares],
            "host_experts": model.placement.host_experts,
            "gpu_bytes": model.gpu_bytes + sum(context.gpu_bytes for context in contexts if context),
            "plan": str(self.cache.settings_for(len(self.cache.tokens))),
            "kept_records": len(self.cache.kept),
            "kept_bytes": self.cache.kept.bytes,
            "keep_budget_bytes": self.cache.kept.budget,
        }

    def spare(self, reading: Reading, prompts: Sequence[Prompt]) -> int:
        longest = max((len(self.chat.suffix(prompt)) for prompt in prompts), default=0)
        return self.limit - len(self.chat.prefix(reading)) - longest - REPLY_ROOM

    def holds(self, reading: Reading) -> bool:
        return self.cache.holds(self.chat.prefix(reading))

    def can_keep(self, tokens: int, locker: Locker | None = None) -> bool:
        size = self.model.workload.cache_bytes(tokens, self.cache.settings_for(0).cache_type)
        # One record must leave room on the disk for the others of the day.
        return size <= self.cache.kept.budget or bool(locker and size <= locker.folder.budget() // 2)

    def store(self) -> None:
        self.cache.store()
        if not self._apart_in_use:
            self._apart.store()

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """The open contexts are left as they are. Saving one would take as much memory again, and lose its branches."""
        before = self.cache, self._apart, self._apart_in_use, self._branches, self._searches
        try:
            with ExitStack() as borrowed:
                self.cache, self._branches, self._searches = self.cache.another(), None, []
                borrowed.callback(self.cache.retire)
                if self._apart_in_use:
                    self._apart, self._apart_in_use = self._apart.another(), False
                    borrowed.callback(self._apart.retire)
                yield
        finally:
            self.cache, self._apart, self._apart_in_use, self._branches, self._searches = before

    def read(
        self,
        reading: Reading,
        prompts: Sequence[Prompt],
        checkpoint: Checkpoint,
        keep: bool = False,
        locker: Locker | None = None,
    ) -> ReadResult:
        """Reads whatever of `reading` is not already held, leaving room for the longest of `prompts`.

        With `keep`, or if work on it is interrupted, the reading is saved when another takes its place.
        The `locker` must be that of the one patient whom the reading is about.
        """
        tokens = self.chat.prefix(reading)
        needed = self.limit - self.spare(reading, prompts)
        if needed > self.limit:
            raise RecordTooLong(needed, self.limit)
        self._branches = None
        locker = locker and locker.of_kind(self._kind)
        self._branches, reused = self.cache.open(tokens, needed + REPLY_ROOM, checkpoint, keep, locker)
        self._searches = []

        def pause() -> None:
            try:
                checkpoint(len(tokens), len(tokens))
            except Exception:
                self._set_aside(tokens)
                raise

        self._branches.pause = pause
        return ReadResult(len(tokens), reused)

    def score(self, choices: Sequence[Choice], adapter: Path | None = None) -> list[list[Scores]]:
        searches = [self._search(choice, adapter) for choice in choices]
        self._searches += searches
        branches = self._fresh_branches()
        with branches.adapted(adapter) if adapter else nullcontext():
            _run(branches, searches)
        return [search.scores() for search in searches]

    def score_apart(self, reading: Reading, choices: Sequence[Choice], pause: Callable[[], None]) -> list[list[Scores]]:
        tokens, searches = self.chat.prefix(reading), [Search(self.chat, choice) for choice in choices]
        longest = max((len(suffix) for search in searches for suffix in search.suffixes), default=0)
        needed = len(tokens) + longest + REPLY_ROOM // 4
        if needed > self.model.trained_context:
            raise RecordTooLong(needed, self.model.trained_context)
        self._apart_in_use = True
        try:
            branches, _ = self._apart.open(tokens, needed, lambda *_: pause(), True, self._instructions)
            branches.pause = pause
            _run(branches, searches)
        finally:
            self._apart_in_use = False
        return [search.scores() for search in searches]

    def write(self, prompt: Prompt, max_tokens: int, stop: str = "") -> Reply:
        # A wrong guess must be taken back.
        record = self.cache.tokens if self.model.can_rewind else ()
        return write_reply(self.chat, self._fresh_branches(), prompt, max_tokens, stop, record)

    def _search(self, choice: Choice, adapter: Path | None) -> Search:
        unfinished = self._unfinished.get(self.cache.tokens, [])
        for search in unfinished:
            if (search.choice, search.adapter) == (choice, adapter):
                unfinished.remove(search)
                if not unfinished:
                    del self._unfinished[self.cache.tokens]
                return search
        return Search(self.chat, choice, adapter)

    def _set_aside(self, tokens: Tokens) -> None:
        """Interrupted work keeps its reading, and what it has scored so far."""
        self.cache.interrupted()
        self._unfinished[tokens] = [*self._unfinished.pop(tokens, []), *self._searches][-UNFINISHED_SEARCHES:]
        self._searches = []
        if len(self._unfinished) > UNFINISHED_READINGS:
            del self._unfinished[next(iter(self._unfinished))]

    def _fresh_branches(self) -> Branches:
        if self._branches is None:
            raise RuntimeError("No record has been read.")
        # Work that was stopped half-way leaves branches that were never decoded.
        self._branches.clear()
        return self._branches

    def _first_token(self) -> int:
        """Some templates leave it to the model to open its thoughts, so only the model can tell."""
        prompt = Prompt("\n\nWhich side?")
        tokens = self.chat.prefix(Reading("Answer from the note.", "The left wrist is broken."))
        branches, _ = self.cache.open(tokens, len(tokens) + REPLY_ROOM, carry_on, keep=False)
        ((_, first),) = branches.after([self.chat.suffix(prompt)])
        return first.likeliest()
