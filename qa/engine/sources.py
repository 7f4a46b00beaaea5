"""Where model files come from: a known name, a Hugging Face repository, or a file on this machine."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from qa.engine.errors import ModelUnavailable
from qa.engine.gguf_file import part_names
from qa.engine.pins import PINS


@dataclass(frozen=True)
class Source:
    """`file` is a pattern over the quantisation; without one, the repository's list of files is searched."""

    repository: str
    quant: str = "Q8_0"
    file: str | None = None
    checkpoint: bool = False


DEFAULT_MODEL = "qwen3-4b"
KNOWN_MODELS = {
    "qwen3-4b": Source("unsloth/Qwen3-4B-Instruct-2507-GGUF", file="Qwen3-4B-Instruct-2507-{}.gguf"),
    "qwen3-30b": Source("unsloth/Qwen3-30B-A3B-Instruct-2507-GGUF", quant="Q4_K_M"),
    "smollm2-1.7b": Source("HuggingFaceTB/SmolLM2-1.7B-Instruct", checkpoint=True),
    "smollm2-360m": Source("HuggingFaceTB/SmolLM2-360M-Instruct", checkpoint=True),
    "smollm2-135m": Source("HuggingFaceTB/SmolLM2-135M-Instruct", checkpoint=True),
}


def fetch(source: Source, quant: str, folder: Path) -> Path:
    """The GGUF file in `folder`, downloaded with a progress bar unless it is already there."""
    folder.mkdir(parents=True, exist_ok=True)
    if source.checkpoint:
        return _fetch_checkpoint(source.repository, quant, folder)
    own_folder = folder / source.repository.replace("/", "--")
    name = source.file.format(quant) if source.file else _find_file(source.repository, quant)
    parts = part_names(name)
    for part in parts:
        if not (own_folder / part).exists():
            download(source.repository, part, own_folder)
    return own_folder / parts[0]


def _fetch_checkpoint(repository: str, quant: str, folder: Path) -> Path:
    from qa.engine.convert import CHECKPOINT_FILES, QUANTS, convert_checkpoint

    if quant not in QUANTS:
        raise ModelUnavailable(f"{repository} cannot be made as {quant}. Choose from {', '.join(QUANTS)}.")
    target = folder / f"{repository.partition('/')[2]}-{quant}.gguf"
    if target.exists():
        return target  # without the lock, since the folder may be read-only
    # Two conversions at once would write to the same temporary files. The hub locks its downloads itself.
    with FileLock(folder / f".{target.name}.lock"):
        if not target.exists():
            files = [download(repository, name, None) for name in CHECKPOINT_FILES]
            convert_checkpoint(files[0].parent, target, quant)
    return target


def _find_file(repository: str, quant: str) -> str:
    from huggingface_hub import list_repo_files

    pin = PINS.get(repository)
    with _explained(repository):
        listed = list_repo_files(repository, revision=pin.revision if pin else None)
    files = [name for name in listed if name.endswith(".gguf")]
    pattern = re.compile(rf"[-_.]{re.escape(quant)}(-00001-of-\d{{5}})?\.gguf$", re.IGNORECASE)
    if matches := [name for name in files if pattern.search(name) and "mmproj" not in name]:
        return min(matches, key=len)
    raise ModelUnavailable(f"{repository} has no GGUF file in {quant}. Its GGUF files: {', '.join(files) or 'none'}.")


def download(repository: str, name: str, folder: Path | None) -> Path:
    from huggingface_hub import hf_hub_download

    pin = PINS.get(repository)
    with _explained(repository):
        path = Path(hf_hub_download(repository, name, local_dir=folder, revision=pin.revision if pin else None))
    if pin and name in pin.hashes:
        with path.open("rb") as file:
            genuine = hashlib.file_digest(file, "sha256").hexdigest() == pin.hashes[name]
        if not genuine:
            path.resolve().unlink()  # in the hub's cache, the file is a link
            path.unlink(missing_ok=True)
            raise ModelUnavailable(f"{name} of {repository} came with the wrong SHA-256, and has been deleted.")
    return path


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the hub's errors share no base class with those of its HTTP client
        cause = error.__cause__ or error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        reason = f"the server answered {status}" if status else str(cause).strip().partition("\n")[0]
        raise ModelUnavailable(
            f"{repository} could not be fetched: {reason.rstrip('.') or type(cause).__name__}."
        ) from error
