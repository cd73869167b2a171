"""From a file to its text, whatever compressed or encoded it."""

import gzip
import logging
import os
import re
import zlib
from contextlib import suppress
from itertools import islice

import charset_normalizer

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 1024**3
_CHUNK_BYTES = 1024**2
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKED = ("utf_8", "utf_32_le", "utf_32_be", "utf_16_le", "utf_16_be")
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (such as cp1251, cp1250, shift_jis or gbk)."


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """The text of a file, gzipped or not, without a byte-order mark and with every line end as a line feed."""
    return decode(read_bytes(path), str(path), encoding)


def read_bytes(path: PathLike) -> bytes:
    """Read a file or a pipe, and unpack it if it is gzipped."""
    try:
        require_within_limit(os.path.getsize(path), path)
        with open(path, "rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            chunks = list(islice(iter(lambda: stream.read(_CHUNK_BYTES), b""), MAX_FILE_BYTES // _CHUNK_BYTES + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path} ({error}). Check the path, and that the file is complete.") from error
    require_within_limit(sum(map(len, chunks)), path)
    return b"".join(chunks)


def require_within_limit(size: int, source: PathLike) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{source} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it or sample it.")


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    """Decode the bytes of the file `source`. A byte-order mark outranks `encoding`, which may be for another file."""
    text, _ = decode_exactly(content, source, encoding)
    return with_line_feeds(text.removeprefix("\ufeff"))


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_exactly(content: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """The text with its byte-order mark and line ends, and the encoding that gives back `content` from it."""
    marked = next((name for name in _MARKED if content.startswith("\ufeff".encode(name))), None)
    encoding = marked or encoding or _detect(content, source)
    try:
        return content.decode(encoding), encoding
    except (LookupError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {source} as {encoding} ({error}). {_ADVICE}") from error


def _detect(content: bytes, source: str) -> str:
    # The detector takes some valid UTF-8 that is rich in symbols for Windows-1252. An early zero is UTF-16's.
    with suppress(UnicodeDecodeError):
        if "\0" not in content.decode()[:2]:
            return "utf_8"
    # The default threshold refuses some French, and one above 0.3 lets Japanese through.
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=0.25).best()
    if match is None:
        raise InputError(f"{source} is not a text in UTF-8, UTF-16 or Windows-1252. {_ADVICE}")
    if match.encoding == "cp1252" and (word := re.search(r"\w{0,15}[^\x00-\x7f]\w{0,15}", str(match))):
        logger.warning(f"{source} was read as Windows-1252. If {word[0]!r} is wrong, pass --encoding.")
    return match.encoding
