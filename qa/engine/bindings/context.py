"""The memory in which a model reads: sequences of tokens that can be forked, cut, saved and restored."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from ccqa_core import progress
from ccqa_core.messages import Message, joined
from qa.engine.bindings import ggml, kernels, log
from qa.engine.bindings.model import Model
from qa.engine.distribution import Distribution, Normalisers
from qa.engine.errors import BadModelFile, EngineError, OutOfMemory
from qa.engine.runtime_settings import ATTENTION_TILE, DecodeSettings, decode_weight

State = NDArray[np.uint8]

SEQUENCES = 256
# Each sequence of a recurrent model holds a whole state.
RECURRENT_SEQUENCES = 10
# A GPU holds the scores of the whole vocabulary for so many tokens of a batch. There must be one for each sequence.
GPU_OUTPUTS = SEQUENCES
# CUDA takes more memory as it decodes, and llama.cpp ends the process if there is none. So a context must leave this.
LEAST_FREE_BYTES = 2**28

CACHE_TYPES = {"f32": 0, "f16": 1, "q8_0": 8, "bf16": 30}
_FLASH = {"blas": 1, "flash": 1, "plain": 0, "auto": -1}
_ALLOCATION_FAILED = -2


class Slot(NamedTuple):
    """One token of a batch. It belongs to every sequence that passes through it."""

    token: int
    position: int
    sequences: Sequence[int]
    wanted: bool


class Need(NamedTuple):
    """In bytes: the cache of all layers, and the working memory of the GPU that needs most."""

    cache: int
    working: int


def dry_run(model: Model, cells: int, plan: DecodeSettings, *, cache_on_host: bool) -> Need:
    """What a context would take, as llama.cpp's own fitting learns it. The model must be a dry one."""
    lib.llama_free(_open(model, cells, plan, _parameters(model, cells, plan, cache_on_host)))
    return Need(log.cache_bytes(), log.working_bytes())


class Context:
    def __init__(self, model: Model, cells: int, plan: DecodeSettings, *, cache_on_host: bool = False) -> None:
        params = _parameters(model, cells, plan, cache_on_host)
        self.kernels = kernels.Kernels(plan.threads, kernels.best()) if plan.attention == "blas" else None
        if self.kernels:
            params.cb_eval, params.cb_eval_user_data = self.kernels.callback, self.kernels.handle
        with progress.watched(), kernels.whole_masks() if self.kernels else nullcontext():
            handle = _open(model, cells, plan, params)
        if any(ggml.memory(gpu.handle)[0] < LEAST_FREE_BYTES for gpu, _ in model.placement.shares):
            lib.llama_free(handle)
            raise OutOfMemory(Message("hold {count:,} tokens", count=cells))
        self.model, self.cells, self.plan, self.cache_on_host = model, cells, plan, cache_on_host
        self.batch = plan.batch  # may be lowered
        self.outputs: int = params.n_outputs_max or params.n_batch
        self.sequences: int = params.n_seq_max - 1  # the last is for filler
        self.gpu_bytes = log.bytes_on_gpus()
        self.failed = False
        self.decoded_tokens = 0
        # By sequence, how much of the record it has been joined to.
        self.joined: dict[int, int] = {}
        self._handle = handle
        self._memory: Any = lib.llama_get_memory(handle)
        self._batch = _Batch(plan.batch, params.n_seq_max)
        # On a GPU, normalising takes as long as decoding, and the host's cores have nothing else to do.
        threaded = model.workload.on_gpu and plan.threads > 1
        self._normalisers = Normalisers(plan.threads, self.outputs, model.vocabulary_size) if threaded else None

    def close(self) -> None:
        lib.llama_free(self._handle)
        if self.kernels:
            self.kernels.close()
        if self._normalisers:
            self._normalisers.close()

    def decode(self, slots: Sequence[Slot]) -> None:
        if self.failed:
            raise EngineError("The model failed on this record, and must read it again.")
        self.decoded_tokens += len(slots)
        filler = ATTENTION_TILE - len(slots) if 0 < self.plan.fill_from <= len(slots) else 0
        if filler > 0:
            slots = [*slots, *(Slot(slots[0].token, at, (self.sequences,), False) for at in range(filler))]
        log.forget()
        self.failed = True
        with self._watched():
            status = lib.llama_decode(self._handle, self._batch.filled(slots))
        if self.kernels and self.kernels.ran_out_of_memory:
            status = _ALLOCATION_FAILED
        self.failed = status != 0
        if self.failed:
            if status == _ALLOCATION_FAILED or log.ran_out_of_memory():
                raise OutOfMemory(Message("read with {count:,} tokens of context", count=self.cells))
            raise EngineError(
                joined(Message("The model stopped while reading (status {status}).", status=status), log.cause())
            )
        if filler > 0:
            self.truncate(self.sequences, 0)

    @contextmanager
    def adapted(self, adapter: Path) -> Iterator[None]:
        """The adapter acts on what is decoded meanwhile. What was read before stays the base model's."""
        handles = (lib.llama_adapter_lora_p_ctypes * 1)(self.model.adapter(adapter))
        if lib.llama_set_adapters_lora(self._handle, handles, 1, (ctypes.c_float * 1)(1.0)):
            raise EngineError(f"The adapter {adapter.name} could not be switched on.")
        try:
            yield
        finally:
            lib.llama_set_adapters_lora(self._handle, None, 0, None)

    def wait(self) -> None:
        """On a GPU, `decode` returns before the work is done."""
        with self._watched():
            lib.llama_synchronize(self._handle)

    def _watched(self) -> AbstractContextManager[None]:
        weight = decode_weight(self.model.workload, self.batch, self.cells, self.plan.threads)
        return progress.watched(self.model.on_host * weight)

    def distributions(self, indices: Sequence[int]) -> Iterator[Distribution]:
        """Of the tokens that follow those slots of the last batch."""
        logits = map(self._logits, indices)
        try:
            yield from self._normalisers.of(list(logits)) if self._normalisers else map(Distribution, logits)
        except BadModelFile:
            self.failed = True  # what overflowed stays in the cache, and would spoil the next record too
            raise

    def _logits(self, index: int) -> NDArray[np.float32]:
        address = ctypes.addressof(lib.llama_get_logits_ith(self._handle, index).contents)
        logits: Any = (ctypes.c_float * self.model.vocabulary_size).from_address(address)
        return np.frombuffer(logits, np.float32)

    def fork(self, source: int, target: int, start: int, end: int) -> None:
        """A recurrent model forks only at the end of `source`."""
        lib.llama_memory_seq_cp(self._memory, source, target, start, end)

    def state_size(self, sequence: int) -> int:
        return int(lib.llama_state_seq_get_size(self._handle, lib.llama_seq_id(sequence)))

    def save(self, sequence: int) -> State:
        log.forget()
        state = np.empty(self.state_size(sequence), np.uint8)
        if lib.llama_state_seq_get_data(self._handle, _pointer(state), len(state), sequence) != len(state):
            raise EngineError(joined("What the model had read could not be saved.", log.cause()))
        return state

    def restore(self, sequence: int, state: State) -> bool:
        """Into an emptied context, so that the cells lie as they did when they were read."""
        self.clear()
        restored = bool(lib.llama_state_seq_set_data(self._handle, _pointer(state), len(state), sequence))
        if not restored:
            self.clear()
        return restored

    def clear(self) -> None:
        lib.llama_memory_clear(self._memory, False)
        self.joined.clear()

    def rewind(self, length: int) -> None:
        """In all sequences."""
        self.truncate(-1, length)
        self.joined = {sequence: min(joined, length) for sequence, joined in self.joined.items()}

    def truncate(self, sequence: int, length: int) -> None:
        if not lib.llama_memory_seq_rm(self._memory, sequence, length, -1):
            self.failed = True
            raise EngineError("The model refused to drop part of what it had read.")


def _parameters(model: Model, cells: int, plan: DecodeSettings, cache_on_host: bool) -> Any:
    sequences = RECURRENT_SEQUENCES if model.is_recurrent else SEQUENCES
    params = lib.llama_context_default_params()
    # llama.cpp aborts unless the context and the nominal batch have room for a token of each sequence.
    params.n_ctx = max(cells + ATTENTION_TILE, sequences)
    params.n_batch, params.n_ubatch = max(plan.batch, sequences), plan.batch
    params.n_seq_max = sequences
    if model.workload.on_gpu:
        params.n_outputs_max = GPU_OUTPUTS
    params.n_threads = params.n_threads_batch = plan.threads
    params.flash_attn_type = _FLASH[plan.attention]
    params.type_k = params.type_v = CACHE_TYPES[plan.cache_type]
    params.offload_kqv = not cache_on_host
    params.kv_unified = True  # a fork then shares the record's cells instead of copying them
    params.swa_full = True  # a sliding window must still hold the record after a branch is dropped
    params.no_perf = True
    return params


def _open(model: Model, cells: int, plan: DecodeSettings, params: Any) -> Any:
    log.forget()
    if handle := lib.llama_init_from_model(model.handle, params):
        return handle
    if log.ran_out_of_memory():
        raise OutOfMemory(Message("hold {count:,} tokens", count=cells))
    raise EngineError(joined(f"The model cannot run with these settings ({plan}).", log.cause()))


class _Batch:
    """llama.cpp's batch, over arrays that NumPy can fill at once."""

    def __init__(self, size: int, sequences: int) -> None:
        self._tokens, self._positions, self._counts = np.zeros((3, size), np.int32)
        self._wanted = np.zeros(size, np.int8)
        self._sequences = np.zeros((size, sequences), np.int32)
        self._rows = (ctypes.POINTER(ctypes.c_int32) * (size + 1))(*map(_pointer, self._sequences))
        self._batch = lib.llama_batch(
            token=_pointer(self._tokens),
            pos=_pointer(self._positions),
            n_seq_id=_pointer(self._counts),
            seq_id=self._rows,
            logits=_pointer(self._wanted),
        )

    def filled(self, slots: Sequence[Slot]) -> Any:
        count = len(slots)
        self._tokens[:count], self._positions[:count], sequences, self._wanted[:count] = zip(*slots, strict=True)
        self._counts[:count] = [len(own) for own in sequences]
        self._sequences[:count, 0] = [own[0] for own in sequences]
        for index in np.flatnonzero(self._counts[:count] > 1):
            self._sequences[index, : len(sequences[index])] = sequences[index]
        self._batch.n_tokens = count
        return self._batch


def _pointer(array: NDArray[Any]) -> Any:
    return ctypes.cast(array.ctypes.data, ctypes.POINTER(np.ctypeslib.as_ctypes_type(array.dtype)))
