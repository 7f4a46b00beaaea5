import tempfile
from collections.abc import Iterable
from pathlib import Path


def write_private(target: Path, content: Iterable[bytes]) -> None:
    """For its owner only, and under another name until it is whole, so that half an export never passes for one."""
    with tempfile.TemporaryDirectory(prefix=".ccqa-", dir=target.parent) as folder:
        partial = Path(folder) / "export"
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            file.writelines(content)
        partial.replace(target)
