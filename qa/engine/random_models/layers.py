"""The figures and the tensors that llama.cpp expects of each architecture."""

from dataclasses import dataclass

import gguf

Tensors = dict[str, tuple[int, ...]]

EXPERTS, STATE, KERNEL, RANK = 4, 32, 4, 2


@dataclass(frozen=True)
class Shape:
    width: int = 64
    layers: int = 2
    heads: int = 2
    kv_heads: int = 1
    head_width: int = 32
    feed_forward: int = 64
    vocabulary: int = 0
    context: int = 4096
    window: int = 96


def describe(writer: gguf.GGUFWriter, architecture: str, shape: Shape) -> None:
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.feed_forward)
    writer.add_block_count(shape.layers)
    writer.add_head_count(0 if architecture == "mamba" else shape.heads)
    writer.add_layer_norm_rms_eps(1e-5)
    if architecture != "mamba":
        writer.add_head_count_kv(shape.kv_heads)
        writer.add_key_length(shape.head_width)
        writer.add_value_length(shape.head_width)
    if architecture == "qwen3moe":
        writer.add_expert_count(EXPERTS)
        writer.add_expert_used_count(2)
        writer.add_expert_feed_forward_length(shape.feed_forward)
    if architecture == "gemma3":
        writer.add_sliding_window(shape.window)
        writer.add_sliding_window_pattern(2)
    if architecture in ("mamba", "qwen35"):
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(2 * shape.width if architecture == "mamba" else RANK * STATE)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(RANK)
    if architecture == "qwen35":
        writer.add_ssm_group_count(RANK)
        writer.add_uint32("qwen35.full_attention_interval", 2)
        writer.add_rope_dimension_count(shape.head_width)
        writer.add_rope_dimension_sections([shape.head_width // 4, shape.head_width // 8, shape.head_width // 8, 0])


def tensors(architecture: str, shape: Shape, vocabulary: int) -> Tensors:
    found: Tensors = {"token_embd": (vocabulary, shape.width), "output": (vocabulary, shape.width)}
    found["output_norm"] = (shape.width,)
    for layer in range(shape.layers):
        own = {"attn_norm": (shape.width,), **_layer(architecture, shape, layer)}
        found |= {f"blk.{layer}.{name}": size for name, size in own.items()}
    bare = ("bias", "ssm_a", "ssm_d")
    return {name if name.endswith(bare) else f"{name}.weight": size for name, size in found.items()}


def _layer(architecture: str, shape: Shape, layer: int) -> Tensors:
    width, inner = shape.width, shape.feed_forward
    if architecture == "mamba":
        return _mamba(width)
    queries, keys = shape.heads * shape.head_width, shape.kv_heads * shape.head_width
    mixing: Tensors = {"attn_q": (queries, width), "attn_k": (keys, width), "attn_v": (keys, width)}
    mixing["attn_output"] = (width, queries)
    if architecture != "llama":
        mixing |= {"attn_q_norm": (shape.head_width,), "attn_k_norm": (shape.head_width,)}
    dense: Tensors = {"ffn_gate": (inner, width), "ffn_up": (inner, width), "ffn_down": (width, inner)}
    if architecture == "qwen35":
        mixing = {**mixing, "attn_q": (2 * queries, width)} if layer % 2 else _delta_net(width)
        return {**mixing, "post_attention_norm": (width,), **dense}
    if architecture == "qwen3moe":
        dense = {f"{name}_exps": (EXPERTS, *size) for name, size in dense.items()}
        dense["ffn_gate_inp"] = (EXPERTS, width)
    if architecture == "gemma3":
        dense |= {"post_attention_norm": (width,), "post_ffw_norm": (width,)}
    return {**mixing, "ffn_norm": (width,), **dense}


def _mamba(width: int) -> Tensors:
    inner = 2 * width
    return {
        "ssm_in": (2 * inner, width),
        "ssm_conv1d": (inner, KERNEL),
        "ssm_conv1d.bias": (inner,),
        "ssm_x": (RANK + 2 * STATE, inner),
        "ssm_dt": (inner, RANK),
        "ssm_dt.bias": (inner,),
        "ssm_a": (inner, STATE),
        "ssm_d": (inner,),
        "ssm_out": (width, inner),
    }


def _delta_net(width: int) -> Tensors:
    inner = RANK * STATE
    return {
        "attn_qkv": (3 * inner, width),
        "attn_gate": (inner, width),
        "ssm_conv1d": (3 * inner, KERNEL),
        "ssm_dt.bias": (RANK,),
        "ssm_a": (RANK,),
        "ssm_beta": (RANK, width),
        "ssm_alpha": (RANK, width),
        "ssm_norm": (STATE,),
        "ssm_out": (width, inner),
    }
