"""A model file, loaded: its weights, its vocabulary and what it says of itself."""

import ctypes
from functools import cached_property
from pathlib import Path
from typing import Any

import llama_cpp as lib
import numpy as np
from numpy.typing import NDArray

from ccqa_core.messages import Message, joined
from qa.engine.bindings import ggml, kernels, log
from qa.engine.errors import BadModelFile, EngineError, OutOfMemory
from qa.engine.offload import EXPERTS, Placement
from qa.engine.requests import Tokens
from qa.engine.runtime_settings import Workload


def quantise(source: Path, target: Path, quant: str) -> None:
    log.forget()
    params = lib.llama_model_quantize_default_params()
    params.ftype = getattr(lib, f"LLAMA_FTYPE_MOSTLY_{quant}")
    if lib.llama_model_quantize(bytes(source), bytes(target), ctypes.pointer(params)) != 0:
        raise EngineError(joined(f"The model could not be quantised to {quant}.", log.cause()))


class Model:
    def __init__(
        self, path: Path, placement: Placement | None = None, *, weights: bool = True, dry: bool = False
    ) -> None:
        """A `dry` one takes no memory, and serves only to learn how much its contexts would."""
        log.forget()
        placement = placement or Placement()
        shares, params = placement.shares, lib.llama_model_default_params()
        # The lists must outlive the model. With no device named, nothing at all runs on a GPU.
        self._devices = (ctypes.c_void_p * (len(shares) + 1))(*(gpu.handle for gpu, _ in shares))
        self._shares = (ctypes.c_float * lib.llama_max_devices())(*(layers for _, layers in shares))
        params.devices = ctypes.cast(self._devices, ctypes.c_void_p)
        params.tensor_split = self._shares
        params.n_gpu_layers = placement.layers
        if placement.host_experts:
            self._on_host = ggml.kept_on_host([rf"blk\.{layer}{EXPERTS}" for layer in range(placement.host_experts)])
            params.tensor_buft_overrides = ctypes.cast(self._on_host, ctypes.c_void_p)
        params.vocab_only = not weights
        if dry:
            params.no_alloc, params.load_mode = True, lib.LLAMA_LOAD_MODE_NONE
        handle = lib.llama_model_load_from_file(bytes(path), params)
        if not handle and log.ran_out_of_memory():
            raise OutOfMemory(Message("load {file}", file=path.name))
        if not handle:
            raise BadModelFile(
                joined(Message("The model file {file} could not be loaded.", file=path.name), log.cause())
            )
        self.handle = handle
        self._adapters: dict[Path, Any] = {}
        self.placement = placement
        self.gpu_bytes = log.bytes_on_gpus()
        self.layers_offloaded = log.layers_offloaded() if shares else 0
        self._vocab: Any = lib.llama_model_get_vocab(handle)
        self.vocabulary_size: int = lib.llama_vocab_n_tokens(self._vocab)
        self.parameters: int = lib.llama_model_n_params(handle)
        self.architecture = self._metadata("general.architecture")
        self.file_type = self._metadata("general.file_type")
        self.trained_context = self.number("context_length")
        self.layers = self.number("block_count")
        self.bos: int = lib.llama_vocab_bos(self._vocab)
        self.eos: int = lib.llama_vocab_eos(self._vocab)
        self.wants_bos = bool(lib.llama_vocab_get_add_bos(self._vocab))
        self.is_hybrid = bool(lib.llama_model_is_hybrid(handle))
        self.is_recurrent = self.is_hybrid or bool(lib.llama_model_is_recurrent(handle))
        self.window: int = lib.llama_model_n_swa(handle)
        self.workload = self._workload()
        self.chat_template = (lib.llama_model_chat_template(handle, None) or b"").decode()

    def close(self) -> None:
        """Frees its adapters too."""
        lib.llama_model_free(self.handle)

    def adapter(self, path: Path) -> Any:
        if path not in self._adapters:
            log.forget()
            if not (handle := lib.llama_adapter_lora_init(self.handle, bytes(path))):
                raise BadModelFile(joined(f"The adapter {path.name} could not be loaded.", log.cause()))
            self._adapters[path] = handle
        return self._adapters[path]

    @property
    def on_host(self) -> float:
        """The share of its layers that no GPU holds."""
        return 1 - min(self.layers_offloaded / max(self.layers, 1), 1)

    @property
    def can_rewind(self) -> bool:
        """A recurrent state has no past, and a sliding window lets go of it."""
        return not (self.is_recurrent or self.window)

    def number(self, key: str) -> int:
        """One of the architecture's figures, or 0 if the file has none, or one for each layer."""
        value = self._metadata(f"{self.architecture}.{key}")
        return int(value) if value.isdecimal() else 0

    def _workload(self) -> Workload:
        heads = self.number("attention.head_count")
        head_width = self.number("embedding_length") // max(heads, 1)
        widths = sum(self.number(f"attention.{part}_length") or head_width for part in ("key", "value"))
        stated = self._metadata(f"{self.architecture}.attention.head_count_kv")
        kv_heads = self.number("attention.head_count_kv") if stated else heads
        # A hybrid that does not say how many of its layers attend is given no estimate, rather than a high one.
        interval = self.number("full_attention_interval") or int(not self.is_recurrent)
        attending = self.layers // interval if interval else 0
        # Nearly all the weights of a mixture are in its experts, of which a token meets few.
        active = (self.number("expert_used_count") or 1) / (self.number("expert_count") or 1)
        # The products of experts are another step, which the kernels leave to llama.cpp.
        is_dense_q8_0 = self.file_type == str(lib.LLAMA_FTYPE_MOSTLY_Q8_0) and not self.number("expert_count")
        return Workload(
            parameters=round(self.parameters * active),
            cache_values=attending * kv_heads * widths,
            attention_values=attending * heads * widths,
            recurrent=self.is_recurrent,
            on_gpu=self.layers_offloaded > 0,
            has_kernels=bool(kernels.best()),
            product_gain=kernels.product_gain() if is_dense_q8_0 else 1,
        )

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
