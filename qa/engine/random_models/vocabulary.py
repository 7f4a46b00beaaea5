"""A token for each byte, and a chat template in each family's manner."""

from dataclasses import dataclass

import gguf
from gguf.vocab import bytes_to_unicode

_TURNS = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
CHATML = _TURNS + "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
THINKS_UNLESS_TOLD = CHATML + "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
ALWAYS_THINKS = CHATML + "{% if add_generation_prompt %}<think>\n{% endif %}"
HEADERS = (
    "{{ bos_token }}{% for m in messages %}<|start_header_id|>{{ m.role }}<|end_header_id|>\n\n"
    "{% if m.role == 'system' %}Date: {{ strftime_now('%d %b %Y') }}\n\n{% endif %}"
    "{{ m.content | trim }}<|eot_id|>{% endfor %}<|start_header_id|>assistant<|end_header_id|>{{ '\\n\\n' }}"
)
NO_SYSTEM_ROLE = (
    "{{ bos_token }}{% for m in messages %}"
    "{% if m.role == 'system' %}{{ raise_exception('There is no system role.') }}{% endif %}"
    "<start_of_turn>{{ 'model' if m.role == 'assistant' else 'user' }}\n{{ m.content | trim }}<end_of_turn>\n"
    "{% endfor %}<start_of_turn>model{{ '\\n' }}"
)


@dataclass(frozen=True)
class Vocabulary:
    """Of the `control` tokens, the first begins a text and the last ends a turn. Each of `words` is one token."""

    template: str = CHATML
    control: tuple[str, ...] = ("<s>", "<|im_start|>", "<|im_end|>")
    add_bos: bool = False
    sentencepiece: bool = False
    words: tuple[str, ...] = ()

    def write(self, writer: gguf.GGUFWriter, size: int = 0) -> int:
        """Returns the number of tokens, which is made up to `size` with unused ones."""
        kinds: dict[str, str]
        if self.sentencepiece:
            kinds = {f"<0x{byte:02X}>": "BYTE" for byte in range(256)} | {"▁": "NORMAL", "<unk>": "UNKNOWN"}
        else:
            letters = bytes_to_unicode()
            words = ["".join(letters[byte] for byte in word.encode()) for word in self.words]
            kinds = dict.fromkeys([*letters.values(), "ab", *words], "NORMAL")
        kinds |= dict.fromkeys(self.control, "CONTROL") | dict.fromkeys(["<think>", "</think>"], "USER_DEFINED")
        kinds |= {f"<unused{number}>": "UNUSED" for number in range(size - len(kinds))}
        tokens = list(kinds)
        writer.add_token_list(tokens)
        writer.add_token_types([gguf.TokenType[kind] for kind in kinds.values()])
        if self.sentencepiece:
            writer.add_tokenizer_model("llama")
            writer.add_token_scores([0.0] * len(tokens))
            writer.add_unk_token_id(tokens.index("<unk>"))
            writer.add_add_space_prefix(False)
        else:
            writer.add_tokenizer_model("gpt2")
            writer.add_tokenizer_pre("llama-bpe" if self.words else "gpt-2")  # the first looks whole words up
            writer.add_token_merges(["a b"])
        writer.add_bos_token_id(tokens.index(self.control[0]))
        writer.add_eos_token_id(tokens.index(self.control[-1]))
        writer.add_add_bos_token(self.add_bos)
        if self.template:
            writer.add_chat_template(self.template)
        return len(tokens)


LLAMA3 = Vocabulary(HEADERS, ("<|begin_of_text|>", "<|start_header_id|>", "<|end_header_id|>", "<|eot_id|>"), True)
GEMMA = Vocabulary(NO_SYSTEM_ROLE, ("<bos>", "<start_of_turn>", "<end_of_turn>"), True, sentencepiece=True)
