"""A text file that is too large to hold, gzipped or not. It can be read from its start any number of times."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hf_lld.io.decoding import (
    GZIP_START,
    WITH_BYTE_ORDER_MARK,
    decode_exactly,
    detected_encoding,
    encoding_error,
    reading_error,
)

CHUNK_SIZE = 2**18
# A code page is guessed from this many bytes of lines that are not plain ASCII.
SAMPLE_BYTES = 2**20


def first_bytes(path: Path, count: int) -> bytes:
    """Return so many bytes from the start of a file, once it is unpacked, or all of them if it has fewer."""
    with _unpacked(path) as stream:
        return stream.read(count)


class TextFile:
    """A file whose encoding is settled once, by the rules of `decode_exactly`.

    Args:
        path: The file.
        encoding: The encoding that the user named, if any.
    """

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self._is_encoding_named = bool(encoding)
        of_start = detected_encoding(first_bytes(path, CHUNK_SIZE))
        if of_start in WITH_BYTE_ORDER_MARK:
            self._encoding = of_start
        elif encoding:
            self._encoding = encoding
        elif of_start.startswith("utf-16"):
            self._encoding = of_start
        else:
            self._encoding = "utf-8" if _is_utf_8(path) else _code_page(path)

    def start(self) -> str:
        """Return the first of the text's `chunks`."""
        with self._opened(exact=False) as text:
            return text.read(CHUNK_SIZE)

    def chunks(self) -> Iterator[str]:
        """Yield the text in chunks, which may end anywhere. Each line end becomes a line feed."""
        with self._opened(exact=False) as text:
            while chunk := text.read(CHUNK_SIZE):
                yield chunk

    def lines(self) -> Iterator[str]:
        """Yield the text's lines with their own ends."""
        with self._opened(exact=True) as text:
            yield from text

    @contextmanager
    def _opened(self, exact: bool) -> Iterator[io.TextIOWrapper]:
        with _unpacked(self.path) as stream:
            try:
                codecs.lookup(self._encoding)
            except LookupError as error:
                raise encoding_error(str(self.path), self._encoding, self._is_encoding_named, error) from error
            try:
                with io.TextIOWrapper(stream, self._encoding, newline="" if exact else None) as text:
                    yield text
            except UnicodeError as error:
                raise encoding_error(str(self.path), self._encoding, self._is_encoding_named, error) from error


@contextmanager
def _unpacked(path: Path) -> Iterator[gzip.GzipFile | io.BufferedReader]:
    """Open a file for its bytes, and unpack them if it is gzipped."""
    try:
        with path.open("rb") as file:
            is_packed = file.peek(len(GZIP_START)).startswith(GZIP_START)
            yield gzip.GzipFile(fileobj=file) if is_packed else file
    except (OSError, EOFError, zlib.error) as error:
        raise reading_error(path, error) from error


def _is_utf_8(path: Path) -> bool:
    """Return whether all of a file is valid UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    with _unpacked(path) as stream:
        try:
            while chunk := stream.read(CHUNK_SIZE):
                decoder.decode(chunk)
            decoder.decode(b"", final=True)
        except UnicodeDecodeError:
            return False
    return True


def _code_page(path: Path) -> str:
    """Guess a file's encoding from its first lines that are not plain ASCII, wherever those lie."""
    sample = bytearray()
    with _unpacked(path) as stream:
        while len(sample) < SAMPLE_BYTES and (line := stream.readline(SAMPLE_BYTES)):
            if not line.isascii():
                sample += line
    _, encoding = decode_exactly(bytes(sample), str(path))
    return encoding
