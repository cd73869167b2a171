"""Taking this machine's paths out of the files that are uploaded. A path can give away a user's or a client's name."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from hf_lld.wording import markdown_text

# A label or a token may look like a path, as "/people/person/nationality" does, and the model needs it as it is.
_KEY_OF_LABELS_OR_TOKENS = re.compile(r"(labels?|classes|tokens?|tokens_decoder)$")
_VOCABULARY_FILE = "tokenizer.json"
_ABSOLUTE_PATH = re.compile(r"(~|[A-Za-z]:)?[/\\]")
_SEPARATOR = re.compile(r"[/\\]")


def without_local_paths(files: Iterable[Path]) -> dict[Path, bytes]:
    """New content for those of a model's or dataset's files that name a local path. Only the path's last name stays.

    The paths are found among the settings in the JSON files, and are replaced there and in the cards, which are
    written from those settings. Nothing on disk changes, so a model that needs its paths still loads here.
    """
    readable = [file for file in files if file.suffix in (".json", ".md") and file.name != _VOCABULARY_FILE]
    texts = {file: file.read_bytes().decode() for file in readable}
    paths: set[str] = set()
    for file, text in texts.items():
        if file.suffix == ".json":
            paths.update(_paths_among(json.loads(text)))

    changed = {}
    for file, text in texts.items():
        shortened = _shorten_paths(text, paths)
        if shortened != text:
            changed[file] = shortened.encode()
    return changed


def without_folders(setting: str) -> str:
    """Cut each local path that a setting names down to its last name."""
    return _shorten_paths(setting, _paths_among(setting))


def _paths_among(settings: object) -> Iterator[str]:
    if isinstance(settings, dict):
        for key, value in settings.items():
            if not _KEY_OF_LABELS_OR_TOKENS.search(key):
                yield from _paths_among(value)
    elif isinstance(settings, list):
        for value in settings:
            yield from _paths_among(value)
    elif isinstance(settings, str):
        # The audit's encoder may be two models, joined by a plus.
        names = [settings] if os.path.exists(settings) else settings.split("+")
        yield from filter(_is_local_path, names)


def _is_local_path(text: str) -> bool:
    """Whether the text says where something lies. A relative path must exist, since a Hub id looks the same."""
    if not _SEPARATOR.search(text) or not _last_name(text):
        return False
    return bool(_ABSOLUTE_PATH.match(text)) or os.path.exists(text)


def _last_name(path: str) -> str:
    return _SEPARATOR.split(path.rstrip("/\\"))[-1]


def _shorten_paths(text: str, paths: Iterable[str]) -> str:
    # The longest goes first, because one path may be the start of another.
    for path in sorted(paths, key=len, reverse=True):
        for spelling, name in zip(_spellings(path), _spellings(_last_name(path)), strict=True):
            # The same characters in the middle of a name or an address are not that path.
            pieces = re.split(rf"(?<![\w/.-]){re.escape(spelling)}", text)
            text = name.join(pieces)
    return text


def _spellings(text: str) -> list[str]:
    """The text as it stands in Markdown, in a JSON string with and without escaped letters, and in a code span."""
    # The plain spelling comes last, because it may be a part of an escaped one.
    return [markdown_text(text), json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], text]
