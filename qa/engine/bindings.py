"""Every call into llama.cpp. Its C interface moves between releases, so it is kept to this file."""

import ctypes
from collections import deque
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from qa.engine.errors import BadModelFile, EngineError
from qa.engine.requests import Tokens

LogProbs = NDArray[np.float32]

# Short, so that a cancel or a more urgent question is noticed soon.
BATCH_TOKENS = 256
SEQUENCES = 128

_LOG_LEVEL_ERROR = 4
_errors: deque[str] = deque(maxlen=4)


@lib.llama_log_callback
def _keep_errors(level: int, text: bytes, _: object) -> None:
    if level == _LOG_LEVEL_ERROR:
        _errors.append(text.decode(errors="replace").strip())


lib.llama_log_set(_keep_errors, ctypes.c_void_p(0))
lib.llama_backend_init()


def _cause() -> str:
    cause = f" llama.cpp says: {_errors[0]}" if _errors else ""
    _errors.clear()
    return cause


def gpu_offload_available() -> bool:
    return bool(lib.llama_supports_gpu_offload())


def quantise(source: Path, target: Path, quant: str) -> None:
    params = lib.llama_model_quantize_default_params()
    params.ftype = getattr(lib, f"LLAMA_FTYPE_MOSTLY_{quant}")
    if lib.llama_model_quantize(bytes(source), bytes(target), ctypes.pointer(params)) != 0:
        raise EngineError(f"The model could not be quantised to {quant}.{_cause()}")


class Model:
    def __init__(self, path: Path, gpu_layers: int = -1) -> None:
        _errors.clear()
        params = lib.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        handle = lib.llama_model_load_from_file(bytes(path), params)
        if not handle:
            raise BadModelFile(f"The model file {path.name} could not be loaded.{_cause()}")
        self.handle = handle
        self._vocab: Any = lib.llama_model_get_vocab(handle)
        self.vocabulary_size: int = lib.llama_vocab_n_tokens(self._vocab)
        self.trained_context: int = lib.llama_model_n_ctx_train(handle)
        self.parameters: int = lib.llama_model_n_params(handle)
        self.file_type = self._metadata("general.file_type")
        self.bos: int = lib.llama_vocab_bos(self._vocab)
        self.eos: int = lib.llama_vocab_eos(self._vocab)
        self.wants_bos = bool(lib.llama_vocab_get_add_bos(self._vocab))
        self.is_recurrent = bool(lib.llama_model_is_recurrent(handle) or lib.llama_model_is_hybrid(handle))
        self.chat_template = (lib.llama_model_chat_template(handle, None) or b"").decode()

    def close(self) -> None:
        lib.llama_model_free(self.handle)

    def _metadata(self, key: str) -> str:
        buffer: Any = ctypes.create_string_buffer(256)
        lib.llama_model_meta_val_str(self.handle, key.encode(), buffer, len(buffer))
        return buffer.value.decode(errors="replace")

    def tokenize(self, text: str, *, special: bool) -> Tokens:
        data = text.encode(errors="replace")
        room = len(data) + 8
        buffer = (lib.llama_token * room)()
        count = lib.llama_tokenize(self._vocab, data, len(data), buffer, room, False, special)
        if count < 0:
            raise EngineError("The text could not be tokenised.")
        return tuple(buffer[:count])

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(512)
        length = lib.llama_token_to_piece(self._vocab, lib.llama_token(token), buffer, len(buffer), 0, True)
        return buffer.raw[: max(length, 0)]

    def is_reserved(self, token: int) -> bool:
        reserved = lib.LLAMA_TOKEN_ATTR_CONTROL | lib.LLAMA_TOKEN_ATTR_USER_DEFINED
        return bool(lib.llama_vocab_get_attr(self._vocab, token) & reserved)

    @cached_property
    def ends_turn(self) -> NDArray[np.bool_]:
        return np.array([lib.llama_vocab_is_eog(self._vocab, t) for t in range(self.vocabulary_size)])


class Slot(NamedTuple):
    """One token of a batch. It belongs to every sequence that passes through it."""

    token: int
    position: int
    sequences: Sequence[int]
    wanted: bool


class Context:
    def __init__(self, model: Model, cells: int, threads: int, flash_attention: bool | None = None) -> None:
        _errors.clear()
        params = lib.llama_context_default_params()
        params.n_ctx = cells
        params.n_batch = params.n_ubatch = BATCH_TOKENS
        params.n_seq_max = SEQUENCES
        params.n_threads = params.n_threads_batch = threads
        params.flash_attn_type = -1 if flash_attention is None else int(flash_attention)
        params.kv_unified = True  # a fork then shares the record's cells instead of copying them
        params.swa_full = True  # a sliding window must still hold the record after a branch is dropped
        handle = lib.llama_init_from_model(model.handle, params)
        if not handle:
            raise EngineError(f"There is not enough memory for a context of {cells:,} tokens.{_cause()}")
        self.cells = cells
        self._handle = handle
        self._memory: Any = lib.llama_get_memory(handle)
        self._batch = lib.llama_batch_init(BATCH_TOKENS, 0, SEQUENCES)
        self._vocabulary_size = model.vocabulary_size

    def close(self) -> None:
        lib.llama_batch_free(self._batch)
        lib.llama_free(self._handle)

    def decode(self, slots: Sequence[Slot]) -> None:
        if len(slots) > BATCH_TOKENS:
            raise ValueError("The batch is larger than its buffer.")
        batch = self._batch
        batch.n_tokens = len(slots)
        for index, slot in enumerate(slots):
            batch.token[index] = slot.token
            batch.pos[index] = slot.position
            batch.logits[index] = slot.wanted
            batch.n_seq_id[index] = len(slot.sequences)
            row = batch.seq_id[index]
            for column, sequence in enumerate(slot.sequences):
                row[column] = sequence
        if (status := lib.llama_decode(self._handle, batch)) != 0:
            raise EngineError(f"The model stopped while reading (status {status}).{_cause()}")

    def logprobs(self, index: int) -> LogProbs:
        """The distribution of the token that follows slot `index` of the last batch."""
        logits = np.ctypeslib.as_array(lib.llama_get_logits_ith(self._handle, index), (self._vocabulary_size,))
        peak = logits.max()
        if not np.isfinite(peak):
            raise BadModelFile("The model gave scores that are not numbers. Its file may be damaged.")
        shifted = logits - peak
        return shifted - np.log(np.exp(shifted).sum())

    def fork(self, source: int, target: int, length: int) -> None:
        lib.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def state_size(self, sequence: int) -> int:
        return int(lib.llama_state_seq_get_size(self._handle, lib.llama_seq_id(sequence)))

    def save(self, sequence: int) -> bytearray:
        state = bytearray(self.state_size(sequence))
        buffer = (ctypes.c_uint8 * len(state)).from_buffer(state)
        if lib.llama_state_seq_get_data(self._handle, buffer, len(state), sequence) != len(state):
            raise EngineError(f"What the model had read could not be saved.{_cause()}")
        return state

    def restore(self, sequence: int, state: bytearray) -> bool:
        buffer = (ctypes.c_uint8 * len(state)).from_buffer(state)
        return bool(lib.llama_state_seq_set_data(self._handle, buffer, len(state), sequence))

    def truncate(self, sequence: int, length: int) -> None:
        if not lib.llama_memory_seq_rm(self._memory, sequence, length, -1):
            raise EngineError("The model refused to drop part of what it had read.")
