"""Pretrained vectors for a list of words, from a word2vec or GloVe file or from a model's input embeddings."""

import gzip
import os
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedReader
from itertools import chain
from pathlib import Path

import numpy as np
from transformers import AutoModel, AutoTokenizer

from hf_lld.errors import InputError
from hf_lld.io.hub import explain_load_errors
from hf_lld.io.storage import PathLike

FILE_SUFFIXES = (".bin", ".txt", ".vec", ".gz")
GZIP_SIGNATURE = b"\x1f\x8b"
FLOAT = np.dtype("<f4")


def load_word_vectors(source: PathLike, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Look words up in pretrained vectors.

    Args:
        source: A word2vec (text or binary), fastText `.vec` or GloVe file, gzipped or not, which is read as a stream;
            a lower-case word that the file lacks takes its first spelling in another case. Or a model's Hub id or
            folder, where a word is the mean input embedding of its pieces.
        words: The words to look up.

    Returns:
        The float32 vectors, of shape `(len(words), width)`, and a boolean mask of the words that were found. The
        other words' vectors are zero.
    """
    path = Path(source).expanduser()
    if path.is_file():
        return _from_file(path, words)
    if path.suffix in FILE_SUFFIXES and not path.is_dir():
        raise InputError(f"There is no word vector file {source}. Check the path.")
    return _from_model(str(path) if path.is_dir() else os.fspath(source), words)


def _from_file(path: Path, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    wanted = set(words)
    exact: dict[str, np.ndarray] = {}
    other_case: dict[str, np.ndarray] = {}
    try:
        with _open(path) as stream:
            width, is_binary, entries = _entries(stream)
            for spelling, numbers in entries:
                word = spelling.decode("utf-8", errors="replace")
                table, key = (exact, word) if word in wanted else (other_case, word.lower())
                if key in wanted and key not in table:
                    table[key] = _parse_vector(numbers, width, is_binary)
    except (ValueError, EOFError, OSError, zlib.error) as error:
        raise InputError(f"Cannot read word vectors from {path} ({error}). Give a word2vec or GloVe file.") from error
    known = other_case | exact
    found = np.array([word in known for word in words], dtype=bool)
    vectors = np.zeros((len(words), width), dtype=np.float32)
    for row in np.flatnonzero(found).tolist():
        vectors[row] = known[words[row]]
    return vectors, found


def _open(path: Path) -> BufferedReader:
    with path.open("rb") as stream:
        is_gzipped = stream.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE
    return BufferedReader(gzip.open(path)) if is_gzipped else path.open("rb")


def _entries(stream: BufferedReader) -> tuple[int, bool, Iterator[tuple[bytes, bytes]]]:
    """Tell the format from the first two lines. Numbers stay unparsed, as most words are not wanted."""
    first_line = stream.readline()
    fields = first_line.split()
    if len(fields) != 2 or not all(field.isdigit() for field in fields):
        if not _are_numbers(fields[1:]):
            raise ValueError("the first line is neither a header nor a word with its numbers")
        return len(fields) - 1, False, _text_entries(chain([first_line], stream), len(fields) - 1)
    count, width = map(int, fields)
    start = stream.tell()
    numbers = stream.readline().split()[1:]
    stream.seek(start)
    if len(numbers) == width and _are_numbers(numbers):
        return width, False, _text_entries(stream, width)
    return width, True, _binary_entries(stream, count, width)


def _are_numbers(fields: list[bytes]) -> bool:
    try:
        return bool([float(field) for field in fields])
    except ValueError:
        return False


def _text_entries(lines: Iterator[bytes], width: int) -> Iterator[tuple[bytes, bytes]]:
    for line in lines:
        fields = line.split(maxsplit=1)
        # A few of GloVe's entries hold spaces, such as ". . .". They must not pass for their first word.
        if len(fields) == 2 and fields[1].rstrip().count(b" ") < width:
            yield fields[0], fields[1]


def _binary_entries(stream: BufferedReader, count: int, width: int) -> Iterator[tuple[bytes, bytes]]:
    size = width * FLOAT.itemsize
    for _ in range(count):
        word = bytearray()
        while (byte := stream.read(1)) not in (b" ", b""):
            word += byte
        numbers = stream.read(size)
        if len(numbers) < size:
            raise ValueError(f"it ends before the {count} words that its header promises")
        yield bytes(word.lstrip(b"\n")), numbers


def _parse_vector(numbers: bytes, width: int, is_binary: bool) -> np.ndarray:
    vector = np.frombuffer(numbers, dtype=FLOAT) if is_binary else np.array(numbers.split(), dtype=FLOAT)
    if len(vector) != width or not np.isfinite(vector).all():
        raise ValueError(f"a word does not have {width} finite numbers")
    return vector


def _from_model(name: str, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    with explain_load_errors(name):
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = AutoModel.from_pretrained(name, trust_remote_code=False)
    table = model.get_input_embeddings().weight.detach().float().numpy()
    vectors = np.zeros((len(words), table.shape[1]), dtype=np.float32)
    found = np.zeros(len(words), dtype=bool)
    # With a space before it, a byte-level tokenizer gives a word the pieces that it has inside a sentence.
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"] if len(words) else []
    for row, ids in enumerate(pieces):
        if ids and tokenizer.unk_token_id not in ids:
            vectors[row] = table[ids].mean(axis=0)
            found[row] = True
    return vectors, found
