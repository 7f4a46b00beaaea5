"""The exact files that are fetched of the models which CCQA names."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Pin:
    """A commit of a repository, and the SHA-256 of files in it. Other files are fetched at that commit too."""

    revision: str
    hashes: Mapping[str, str]


def _smollm2(revision: str, config: str, weights: str) -> Pin:
    tokeniser = {
        "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
        "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
    }
    return Pin(revision, {"config.json": config, "model.safetensors": weights, **tokeniser})


# By repository. Any other is fetched as it stands that day.
PINS = {
    "unsloth/Qwen3-4B-Instruct-2507-GGUF": Pin(
        "a06e946bb6b655725eafa393f4a9745d460374c9",
        {
            "Qwen3-4B-Instruct-2507-Q8_0.gguf": "391c1e410fd9f4cf2de2b510273b56a84c19ce18f4fa3bfb3774031dac4ef068",
            "Qwen3-4B-Instruct-2507-Q4_K_M.gguf": "3605803b982cb64aead44f6c1b2ae36e3acdb41d8e46c8a94c6533bc4c67e597",
        },
    ),
    "unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF": Pin(
        "eea7b2be5805a5f151f8847ede8e5f9a9284bf77",
        {"Qwen3-30B-A3B-Instruct-2507-Q4_K_M.gguf": "6c997b8af17debdfb01d890214400ccbab00db6acc0ba8da5de1cc906c4774d0"},
    ),
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": _smollm2(
        "31b70e2e869a7173562077fd711b654946d38674",
        config="994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea",
        weights="f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8",
    ),
    "HuggingFaceTB/SmolLM2-360M-Instruct": _smollm2(
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        config="224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee",
        weights="e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e",
    ),
    "HuggingFaceTB/SmolLM2-135M-Instruct": _smollm2(
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        config="8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
        weights="5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    ),
    "Xenova/all-MiniLM-L6-v2": Pin(
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
            "onnx/model_quantized.onnx": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        },
    ),
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": Pin(
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "config.json": "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e",
            "model.safetensors": "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
            "tokenizer.json": "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
        },
    ),
}
