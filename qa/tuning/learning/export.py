"""Writes an adapter as the GGUF file that llama.cpp loads beside its base."""

import re
from pathlib import Path

import gguf

from qa.engine.convert import interleave
from qa.tuning.learning.network import RANK, Network, Weights

_PARTS = {
    "q_proj": "attn_q",
    "k_proj": "attn_k",
    "v_proj": "attn_v",
    "o_proj": "attn_output",
    "down_proj": "ffn_down",
}
_NAME = re.compile(r"layers\.(?P<layer>\d+)\.\w+\.(?P<part>\w+)\.lora_(?P<half>[AB])\.")


def write_adapter(network: Network, weights: Weights, architecture: str, name: str, path: Path) -> None:
    config = network.config
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_name(name)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, RANK)
    for key, tensor in weights.items():
        if not (found := _NAME.search(key)):
            raise ValueError(f"{key} is no part of an adapter.")
        values = tensor.float().cpu().numpy()
        if architecture == "llama" and found["half"] == "B" and found["part"] in heads:
            values = interleave(values, heads[found["part"]])
        writer.add_tensor(f"blk.{found['layer']}.{_PARTS[found['part']]}.weight.lora_{found['half'].lower()}", values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
