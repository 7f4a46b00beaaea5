"""The base model in PyTorch, from the very file that the engine reads, with a LoRA adapter on it."""

import io
from collections.abc import Callable, Sequence
from contextlib import closing, redirect_stderr
from pathlib import Path
from typing import Any

import gguf
import torch
import transformers
from peft import LoraConfig, get_peft_model
from peft.helpers import disable_input_dtype_casting
from torch import Tensor
from torch.nn.functional import pad

from qa.engine import machine
from qa.engine.bindings import ggml
from qa.engine.bindings.model import Model
from qa.engine.requests import Tokens
from qa.tuning.learning.attention import attend, attend_causally
from qa.tuning.learning.lessons import Packing

RANK = 16
MODULES = ("q_proj", "k_proj", "v_proj", "o_proj", "down_proj")
# The lowest layers get no adapter, which spares the gradient its way through them.
FROZEN_SHARE = 0.27
# The CPU's kernels are compiled for each shape, so keys are filled up to few different lengths.
KEYS_STEP = 128
_ROPE_FACTORS = "rope_freqs.weight"

Weights = dict[str, Tensor]
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: object, *, scaling: float, how: Attend, **_: Any
) -> tuple[Tensor, None]:
    return how(module.layer_idx, query[0], key[0], value[0], scaling).transpose(0, 1)[None], None


transformers.AttentionInterface.register("ccqa", _attention)


def best_device() -> tuple[torch.device, torch.dtype]:
    """Where bfloat16 is only emulated, it is slower than float32."""
    if torch.cuda.is_available():
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native else torch.float32
    if torch.backends.mps.is_available():
        return torch.device("mps"), torch.float32
    return torch.device("cpu"), torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32


def _unpack(path: Path, dtype: torch.dtype) -> Any:
    """Transformers passes over two things in a GGUF file: the width of a head, and Llama 3's scaling of positions."""
    transformers.logging.set_verbosity_error()
    source: dict[str, Any] = {"gguf_file": path.name, "local_files_only": True}
    config = transformers.AutoConfig.from_pretrained(path.parent, **source)
    with closing(Model(path, weights=False)) as header:
        config.head_dim = header.number("attention.key_length") or config.hidden_size // config.num_attention_heads
    with redirect_stderr(io.StringIO()):  # a progress bar that cannot be turned off
        base = transformers.AutoModelForCausalLM.from_pretrained(
            path.parent,
            config=config,
            dtype=dtype,
            attn_implementation="ccqa",
            use_kernels=False,  # on a GPU, it would otherwise fetch code from the Hub
            quantization_config=transformers.GgufConfig(dequantize=True),
            **source,
        )
    if _ROPE_FACTORS in ggml.tensor_sizes(path):
        factors = next(each.data for each in gguf.GGUFReader(path).tensors if each.name == _ROPE_FACTORS)
        base.get_decoder().rotary_emb.inv_freq /= torch.tensor(factors)
    return base


class Network:
    def __init__(self, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        base = _unpack(path, dtype)
        self.config: Any = base.config
        layers = list(range(int(FROZEN_SHARE * self.config.num_hidden_layers), self.config.num_hidden_layers))
        torch.manual_seed(0)
        adapter = LoraConfig(r=RANK, lora_alpha=RANK, target_modules=list(MODULES), layers_to_transform=layers)
        self._adapted: Any = get_peft_model(base, adapter).to(device).eval()
        self._decoder, self._head = base.get_decoder(), base.get_output_embeddings()
        self.device, self.dtype = device, dtype
        self.parameters: Weights = {name: each for name, each in base.named_parameters() if each.requires_grad}
        # Called at each layer. It may wait, or raise to stop the work.
        self.pause: Callable[[], None] = lambda: None

    @property
    def description(self) -> str:
        where = torch.cuda.get_device_name() if self.device.type == "cuda" else machine.processor()
        return f"{where}, {str(self.dtype).removeprefix('torch.')}"

    def weights(self) -> Weights:
        return {name: each.detach().clone() for name, each in self.parameters.items()}

    @torch.no_grad()
    def set_weights(self, weights: Weights) -> None:
        for name, each in self.parameters.items():
            each.copy_(weights[name])

    def reading_bytes(self, length: int) -> int:
        attention = self._decoder.layers[0].self_attn
        return 2 * self.config.num_hidden_layers * attention.k_proj.out_features * length * self.dtype.itemsize

    @torch.no_grad()
    def read(self, record: Tokens) -> Tensor:
        """The base model's keys and values: layer, key or value, head, token, width."""
        kept = []

        def how(_layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            self.pause()
            kept.append(torch.stack([key, value]))
            return attend_causally(query, kept[-1][0], kept[-1][1], scale)

        with self._adapted.disable_adapter():
            self._run(record, range(len(record)), how)
        return torch.stack(kept)

    def logits(self, reading: Tensor, packing: Packing, wanted: Sequence[int], among: Sequence[int] | None) -> Tensor:
        """After each wanted token of a packing that follows a record: of all tokens, or some."""
        mask = torch.where(torch.from_numpy(packing.sees), 0.0, -torch.inf).to(self.device, self.dtype)
        length = reading.shape[3]
        gap = -(length + len(mask)) % KEYS_STEP
        mask, filler = (
            pad(mask, (gap, 0), value=-torch.inf),
            reading.new_zeros(*reading.shape[1:3], gap, reading.shape[4]),
        )

        def how(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            self.pause()
            keys, values = torch.cat([reading[layer], filler, torch.stack([key, value])], 2)
            return attend(query, keys, values, mask, scale)

        with (
            torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32),
            disable_input_dtype_casting(self._adapted),
        ):
            states = self._run(packing.tokens, [length + depth for depth in packing.depths], how)
        if among is None:
            return self._head(states[list(wanted)]).float()
        return states[list(wanted)].float() @ self._head.weight[list(among)].float().T

    def _run(self, tokens: Sequence[int], positions: Sequence[int], how: Attend) -> Tensor:
        ids, places = (torch.tensor([list(each)], device=self.device) for each in (tokens, positions))
        return self._decoder(input_ids=ids, position_ids=places, use_cache=False, how=how).last_hidden_state[0]
