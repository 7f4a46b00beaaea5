"""A Llama-shaped GGUF of random weights, with a token for each byte."""

import gguf
import numpy as np
from gguf.vocab import bytes_to_unicode

CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
WIDTH, HEADS, LAYERS = 64, 2, 2


def write_tiny_model(path, template=CHATML, add_bos=False, context=4096):
    plain = [*bytes_to_unicode().values(), "ab"]
    reserved = {"<s>": "CONTROL", "<|im_start|>": "CONTROL", "<|im_end|>": "CONTROL", "<think>": "USER_DEFINED"}
    tokens = [*plain, *reserved]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(context)
    writer.add_embedding_length(WIDTH)
    writer.add_feed_forward_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_head_count(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType[reserved.get(token, "NORMAL")] for token in tokens])
    writer.add_token_merges(["a b"])
    writer.add_bos_token_id(tokens.index("<s>"))
    writer.add_eos_token_id(tokens.index("<|im_end|>"))
    writer.add_add_bos_token(add_bos)
    if template:
        writer.add_chat_template(template)

    random = np.random.default_rng(0)
    matrices = {"token_embd": len(tokens), "output": len(tokens)}
    norms = ["output_norm"]
    for layer in range(LAYERS):
        names = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
        matrices |= {f"blk.{layer}.{name}": WIDTH for name in names}
        norms += [f"blk.{layer}.attn_norm", f"blk.{layer}.ffn_norm"]
    for name, rows in matrices.items():
        writer.add_tensor(f"{name}.weight", random.normal(0, 0.2, (rows, WIDTH)).astype(np.float32))
    for name in norms:
        writer.add_tensor(f"{name}.weight", np.ones(WIDTH, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
