"""Turn a file into its text, whatever compressed or encoded it."""

import gzip
import io
import logging
import os
import re
import zlib
from collections.abc import Iterator

import chardet

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 1024**3
_CHUNK_BYTES = 1024**2
_WITH_BYTE_ORDER_MARK = ("utf-8-sig", "utf-16", "utf-32")
_UNICODE = ("ascii", "utf-8", "utf-16-le", "utf-16-be", *_WITH_BYTE_ORDER_MARK)
# These are what Windows saves a text in. Their ISO look-alikes would only add wrong answers.
_CODE_PAGES = ("cp874", "cp932", "cp949", "gb18030", "big5", *(f"cp{number}" for number in range(1250, 1259)))
# Prose scores 0.1 or more in its own code page. Under this, the best of them is little better than a guess.
_LEAST_CONFIDENCE = 0.03
_WORD_BEYOND_ASCII = re.compile(r"\w{0,15}[^\x00-\x7f]\w{0,15}")


class EncodingError(InputError):
    """A file is not in the encoding that was named, or its encoding cannot be told."""


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """Return the text of a file, gzipped or not, without a byte-order mark and with line feeds for all line ends."""
    return decode(read_bytes(path), str(path), encoding)


def read_bytes(path: PathLike) -> bytes:
    """Read a file or a pipe, and unpack it if it is gzipped."""
    try:
        require_within_limit(os.path.getsize(path), path)
        with open(path, "rb") as file:
            content = b"".join(_chunks(file, path))
        if not content.startswith(b"\x1f\x8b"):
            return content
        # It is measured first, since memory may run out before the limit is reached.
        for _ in _chunks(gzip.GzipFile(fileobj=io.BytesIO(content)), f"{path}, once unpacked,"):
            pass
        return gzip.decompress(content)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({error}). Check the path, and that the file is complete.") from error


def _chunks(stream: io.BufferedIOBase, source: PathLike) -> Iterator[bytes]:
    """Yield a stream's bytes in chunks, and refuse it as soon as they exceed the limit on a file's size."""
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        size += len(chunk)
        require_within_limit(size, source)
        yield chunk


def require_within_limit(size: int, source: PathLike) -> None:
    """Refuse a file whose `size` in bytes is over the limit."""
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it or sample it.")


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    """Decode the bytes of the file `source`. A byte-order mark outranks `encoding`, which may be for another file."""
    text, _ = decode_exactly(content, source, encoding)
    return with_line_feeds(text.removeprefix("\ufeff"))


def with_line_feeds(text: str) -> str:
    """Replace the line ends of Windows and of old Macs by line feeds."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_exactly(content: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """Return a file's text with its own line ends, and the encoding in which to write it back.

    A byte-order mark outranks `encoding`, which outranks a guess. If a code page is guessed, a notice says so.
    """
    detected = _detected(content)
    chosen = encoding if encoding and detected not in _WITH_BYTE_ORDER_MARK else detected
    try:
        text = content.decode(chosen)
    except (LookupError, UnicodeDecodeError) as error:
        problem = f"Cannot read {source} as {chosen} ({error})" if encoding else f"Cannot tell how {source} is encoded"
        raise EncodingError(
            f"{problem}. Save it as UTF-8, or name its encoding with --encoding, such as cp1252, cp1254 or shift_jis."
        ) from error
    if not encoding and chosen not in _UNICODE:
        word = _WORD_BEYOND_ASCII.search(text)
        if word:
            logger.warning(
                f"{source} was read as {chosen}. If {word[0]!r} looks wrong, name the right encoding with --encoding."
            )
    return text, chosen


def _detected(content: bytes) -> str:
    """Return the encoding that chardet finds, or UTF-8 if it finds none, plain ASCII, or one that it is unsure of."""
    found = chardet.detect(
        content,
        max_bytes=MAX_FILE_BYTES,
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
        prefer_superset=False,
        no_match_encoding=None,
    )
    name = found["encoding"]
    if name is None or name == "ascii" or found["confidence"] < _LEAST_CONFIDENCE:
        return "utf-8"
    return name
