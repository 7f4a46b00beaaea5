"""A stream, compressed by gzip and then encrypted by age. Neither way holds more than a block, or writes a copy."""

import gzip
import io
import os
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, cast

import pyrage
from pyrage.x25519 import Identity, Recipient

SUFFIX = ".gz.age"
_GZIP = 16 + zlib.MAX_WBITS


class _Ends:
    """What age reads from and writes to. It hides the kind of their errors, and drops one in its last write."""

    def __init__(self, blocks: Iterator[bytes], target: IO[bytes]) -> None:
        self._blocks, self._target, self._block = blocks, target, io.BytesIO()
        self.error: BaseException | None = None

    def read(self, size: int) -> bytes:
        with self._noting():
            while not (data := self._block.read(size)) and (block := next(self._blocks, None)) is not None:
                self._block = io.BytesIO(block)
            return data

    def write(self, data: bytes) -> int:
        with self._noting():
            return self._target.write(data)

    def flush(self) -> None:
        pass

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self.error = self.error or error
            raise


def seal(content: Iterable[bytes], target: IO[bytes], public_key: str, compress: bool = True) -> None:
    ends = _Ends(_gzipped(content, 6 if compress else 0), target)
    try:
        pyrage.encrypt_io(ends, ends, [Recipient.from_str(public_key)])
    except pyrage.EncryptError as error:
        # Ctrl-C may also come between the lines that note errors.
        ends.error = ends.error or (KeyboardInterrupt() if "KeyboardInterrupt" in str(error) else error)
    if ends.error:
        raise ends.error


@contextmanager
def unsealed(source: IO[bytes], key: Identity) -> Iterator[IO[bytes]]:
    """Reading raises an OSError or an EOFError where the stream is damaged."""
    outlet, inlet = os.pipe()
    whole = threading.Event()

    def decrypt() -> None:
        # The reader tells of a failure: gzip finds its stream cut short, or else `whole` is not set.
        with suppress(Exception), os.fdopen(inlet, "wb") as pipe:
            pyrage.decrypt_io(source, pipe, [key])
            whole.set()

    # age only pushes, and the callers pull.
    thread = threading.Thread(target=decrypt, daemon=True)
    thread.start()
    try:
        with os.fdopen(outlet, "rb") as pipe, gzip.GzipFile(fileobj=pipe) as stream:
            yield cast(IO[bytes], stream)
            if not stream.read(1) and not whole.is_set():
                raise EOFError("The encrypted stream is damaged.")
    finally:
        thread.join()


def _gzipped(content: Iterable[bytes], level: int) -> Iterator[bytes]:
    compressor = zlib.compressobj(level, wbits=_GZIP)
    yield from map(compressor.compress, content)
    yield compressor.flush()
