"""From a file to its text, whatever compressed or encoded it."""

import codecs
import gzip
import io
import logging
import re
import zlib

from hf_lld.errors import InputError
from hf_lld.io.storage import PathLike

logger = logging.getLogger(__name__)

MAX_FILE_BYTES = 2 * 1024**3
_CHUNK_BYTES = 16 * 1024**2
_SAMPLE_BYTES = 4096
# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding (such as cp1251, cp1250, shift_jis or gbk)."


def read_text(path: PathLike, encoding: str | None = None) -> str:
    """
    Read a text file, gzipped or not.

    Args:
        path (`str` or `os.PathLike`):
            The file.
        encoding (`str`, *optional*):
            Needed only for encodings other than UTF-8, UTF-16, UTF-32 and Windows-1252.

    Returns:
        `str`: The text, without a byte-order mark and with every line end as `"\\n"`.
    """
    return decode(read_bytes(path), str(path), encoding)


def read_bytes(path: PathLike) -> bytes:
    """Read a file or a pipe, and unpack it if it is gzipped."""
    try:
        with open(path, "rb") as file:
            content = _read_within_limit(file, path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _read_within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)), path)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file. Copy or download it again.") from error


def decode(content: bytes, source: str, encoding: str | None = None) -> str:
    """Decode the bytes of the file `source` as `read_text` does."""
    # A mark outranks `encoding`, because one --encoding serves all the files of a command.
    certain = next((name for mark, name in _MARKS if content.startswith(mark)), None)
    chosen = certain or encoding or _unmarked_utf16(content)
    try:
        text = content.decode(chosen or "utf-8")
    except LookupError as error:
        raise InputError(f"There is no text encoding called {encoding!r}. Try a name like cp1251 or gbk.") from error
    except UnicodeDecodeError as error:
        if chosen:
            line = content[: error.start].decode(chosen, "replace").count("\n") + 1
            raise InputError(f"Line {line} of {source} is not valid {chosen}. {_ADVICE}") from error
        text = _decode_as_windows_1252(content, source, line=content.count(b"\n", 0, error.start) + 1)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _read_within_limit(stream: io.BufferedIOBase, path: PathLike) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK_BYTES):
        content.write(chunk)
        if content.tell() > MAX_FILE_BYTES:
            raise InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes. Split it or sample it.")
    return content.getvalue()


def _unmarked_utf16(content: bytes) -> str | None:
    """Separators and Latin letters leave a zero in every other byte of UTF-16."""
    sample = content[:_SAMPLE_BYTES]
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    if max(even, odd) > max(len(sample) / 20, 4 * min(even, odd), 2):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _decode_as_windows_1252(content: bytes, source: str, line: int) -> str:
    if re.search(rb"[\x01-\x07]", content[:_SAMPLE_BYTES]):
        raise InputError(f"{source} is not a text file. Save it as CSV, JSON Lines, Parquet or xlsx.")
    as_utf8 = content.decode("utf-8", "replace")
    broken = as_utf8.count("\ufffd")
    if len(as_utf8) - len(as_utf8.encode("ascii", "ignore")) - broken >= broken:
        raise InputError(f"{source} is mostly UTF-8, but line {line} is not. Fix that line, or pass --encoding.")
    # Almost any bytes decode as Windows-1252, but Western words seldom have three accented letters in a row.
    runs = [len(run) for run in re.findall(rb"[\x80-\xff]+", content)]
    if sum(length for length in runs if length > 2) > sum(runs) / 3 or re.search(rb"[\x81\x8d\x8f\x90\x9d]", content):
        raise InputError(f"{source} is neither UTF-8 nor Windows-1252 (see line {line}). {_ADVICE}")
    text = content.decode("cp1252")
    example = re.findall(r"\w{0,15}[^\x00-\x7f]\w{0,15}", text.split("\n", line)[line - 1])[0]
    logger.warning(f"{source} is not UTF-8, so it was read as Windows-1252. If {example!r} is wrong, pass --encoding.")
    return text
