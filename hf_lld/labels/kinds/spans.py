"""Entities as character offsets into a text, as annotation tools hold them. The audit sees a tag for each word."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hf_lld.errors import InputError
from hf_lld.io.cells import cell_text, plain_values
from hf_lld.labels.copies import normalise
from hf_lld.labels.fields import parsed, spread, written_like
from hf_lld.labels.kinds.lists import ListFormat
from hf_lld.labels.kinds.offsets import CHARACTERS, Mention, Unit, position_at, unit_of
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)

# What tools call the parts of a span, in lower case and without underscores. An earlier name outranks a later one.
_NAMES = {
    "start": ("start", "startoffset", "startchar", "charstart", "begin", "beginoffset"),
    "end": ("end", "endoffset", "endchar", "charend"),
    "kind": ("label", "labels", "entitygroup", "entitytype", "type", "tag", "category", "class", "entity"),
    "quote": ("text", "extractedtext", "word"),
    "first": ("tokenstart",),
    "last": ("tokenend",),
}
# Chinese and Japanese have no spaces, and are tagged by the character. Combining marks belong to their word.
_LETTER = r"[^\s!-/:-@\[-^`{-~¡«»¿\u2010-\u2027\u3000-\u9fff\uff00-\uff65]"
_WORD = re.compile(rf"https?://\S+|['’]s\b|[@#]?{_LETTER}+(?:(?:[-.&]|['’](?!s\b)|,(?=\d{{3}})){_LETTER}+)*|\S")
_BEFORE_PUNCTUATION = re.compile(r"(.)[,.!?](?!\S)")


class Span(NamedTuple):
    """Where an entity lies among its text's characters, its type, and the `entry` that the user wrote for it."""

    start: int
    end: int
    kind: str
    entry: Any


def span_entries(cell: object) -> list[Any] | None:
    """The spans in a list, in spaCy's `{"entities": [...]}`, or in an object of lists. `None` for any other value."""
    value = parsed(cell)
    if isinstance(value, dict) and not any(isinstance(part, str) for part in value.values()):
        if _keys_among(tuple(value)) and all(np.iterable(part) for part in value.values()):
            value = [dict(zip(value, parts, strict=True)) for parts in zip(*value.values(), strict=False)]
        else:
            value = value.get("entities")
    entries = plain_values(value) if isinstance(value, list | tuple | np.ndarray) else None
    return entries if entries is not None and all(map(_keys, entries)) else None


def holds_spans(cells: Sequence[object]) -> bool:
    return any(map(span_entries, spread(cells)))


def _keys(entry: Any) -> Mapping[str, Any]:
    """The key or position of each part of a span. Anything else has none."""
    keys: Mapping[str, Any] = {}
    if isinstance(entry, dict):
        keys = _keys_among(tuple(entry))
    elif isinstance(entry, list | tuple) and len(entry) == 3:
        is_type_first = not cell_text(entry[0]).isdecimal()
        keys = {"kind": 0, "start": 1, "end": 2} if is_type_first else {"start": 0, "end": 1, "kind": 2}
    return keys if keys and all(cell_text(entry[keys[part]]).isdecimal() for part in ("start", "end")) else {}


@cache
def _keys_among(keys: tuple[object, ...]) -> dict[str, object]:
    by_name = {str(key).lower().replace("_", ""): key for key in keys}
    found = {part: by_name[name] for part, names in _NAMES.items() for name in reversed(names) if name in by_name}
    return found if found.keys() >= {"start", "end", "kind"} else {}


def _mention(entry: Any) -> Mention:
    keys = _keys(entry)
    quote = cell_text(entry[keys["quote"]]).strip() if "quote" in keys else ""
    return Mention(*_offsets(entry), quote)


def _spans(entries: Iterable[Any], text: str, unit: Unit, where: str, as_written: Iterable[Any] = ()) -> list[Span]:
    """In the order of the text. One that is not `as_written` and quotes its words lies where they do."""
    offsets = unit.offsets(text)
    spans = []
    for entry in entries:
        mention = _mention(entry)
        start = position_at(mention.start, offsets)
        end = position_at(mention.end, offsets)
        quote = "" if entry in as_written else mention.quote
        # The text may have been edited since, or the file put together from several tools' exports.
        if quote and text[start:end].strip() != quote and quote in text:
            _, start, end = min((abs(own.start() - start), *own.span()) for own in re.finditer(re.escape(quote), text))
        if not start <= end <= len(text):
            raise InputError(
                f"{where} has a span from {mention.start} to {mention.end}, in {offsets[-1]} {unit.name}. "
                "Check its offsets."
            )
        kinds = entry[_keys(entry)["kind"]]
        kinds = plain_values(kinds) if isinstance(kinds, list | np.ndarray) else [kinds]
        spans += [Span(start, end, cell_text(kind).strip(), entry) for kind in kinds or [""]]
    return sorted(spans, key=lambda span: span[:3])


def word_bounds(texts: Sequence[str]) -> list[np.ndarray]:
    """The start and end of each word. Texts whose punctuation stands alone have been split already."""
    before = [character for text in spread(texts) for character in _BEFORE_PUNCTUATION.findall(text)]
    word = re.compile(r"\S+") if 2 * before.count(" ") > len(before) else _WORD
    return [np.array([found.span() for found in word.finditer(text)], np.int32).reshape(-1, 2) for text in texts]


def _token_bounds(text: str, tokens: object) -> list[tuple[int, int]]:
    """Those of a tool's own tokens, to which it needs spans to keep. If they do not fit the text, there are none."""
    bounds, end = [], 0
    for token in tokens if isinstance(tokens := parsed(tokens), list) else ():
        word = token.get("text") if isinstance(token, dict) else token
        if not (word and isinstance(word, str)) or (start := text.find(word, end)) < 0 or text[end:start].strip():
            return []
        bounds.append((start, end := start + len(word)))
    return [] if text[end:].strip() else bounds


@dataclass(frozen=True, eq=False)
class SpannedText:
    """A text, the `bounds` of its words, its `given` spans, and any that a review gave in their place.

    All of those count characters. Only the entries that are read and written count the file's `unit`.
    """

    text: str
    bounds: np.ndarray
    given: Sequence[Span] = ()
    reviewed: Sequence[Span] = ()
    unit: Unit = CHARACTERS

    @property
    def words(self) -> list[str]:
        return [self.text[start:end] for start, end in self.bounds.tolist()]

    def words_of(self, span: Span) -> range:
        """The words that a span touches. One without any, or without a type, is not judged."""
        first, stop = self.bounds[:, 1].searchsorted(span.start, "right"), self.bounds[:, 0].searchsorted(span.end)
        return range(first, stop) if span.kind and self.text[span.start : span.end].strip() else range(0)

    def tags(self, spans: Sequence[Span], where: str) -> list[str]:
        tags, placed = ["O"] * len(self.bounds), {span[:3]: span for span in spans if self.words_of(span)}.values()
        for before, after in pairwise(placed):
            if self.words_of(before).stop > self.words_of(after).start:
                both = listed(f"{kind}: {self.text[start:end]}" for start, end, kind, _ in (before, after))
                raise InputError(f"{where} has spans that overlap: {both}. A word can be in one entity, so keep one.")
        for span in placed:
            words = self.words_of(span)
            tags[words.start : words.stop] = [f"B-{span.kind}", *[f"I-{span.kind}"] * (len(words) - 1)]
        return tags

    def with_review(self, entries: Sequence[Any], where: str) -> "SpannedText":
        """A reviewer who moves a span may well leave its quote as it was."""
        given = {_offsets(span.entry) for span in self.given}
        moved = [entry for entry in entries if _offsets(entry) not in given]
        return replace(self, reviewed=_spans(entries, self.text, self.unit, where, moved))

    @property
    def is_moved_by_review(self) -> bool:
        """Whether a review has a span that was not given, even if it is on the same words."""
        return not {span[:2] for span in self.reviewed} <= {span[:2] for span in self.given}

    def entries(self, tags: Sequence[str], example: Any) -> list[Any]:
        """The reverse of `tags`. A given span keeps all that has not changed, such as its id."""
        given, reviewed = ({self.words_of(span): span for span in spans} for spans in (self.given, self.reviewed))
        spans = [span for span in self.given if not self.words_of(span)]
        offsets = self.unit.offsets(self.text)
        for found in re.finditer("BI*", "".join(tag[0] for tag in tags)):
            words, kind = range(*found.span()), tags[found.start()][2:]
            old = given.get(words)
            start, end = (reviewed.get(words) or old or self.bounds[[words[0], words[-1]], [0, 1]].tolist())[:2]
            place = {"start": offsets[start], "end": offsets[end]}
            parts = {**place, "quote": self.text[start:end], "first": words[0], "last": words[-1]}
            if old is None:
                entry = _filled(example, {**parts, "kind": kind})
            else:
                is_in_place = [position_at(offset, offsets) for offset in _offsets(old.entry)] == [start, end]
                entry = old.entry if is_in_place else _filled(old.entry, parts)
                entry = entry if normalise(old.kind) == normalise(kind) else _filled(entry, {"kind": kind})
            spans.append(Span(start, end, kind, entry))
        return [span.entry for span in sorted(spans, key=lambda span: span.start)]


def _offsets(entry: Any) -> tuple[int, int]:
    return int(entry[_keys(entry)["start"]]), int(entry[_keys(entry)["end"]])


def _filled(entry: Any, parts: Mapping[str, Any]) -> Any:
    """A copy of a span with other values for those of the `parts` that it has."""
    filled: Any = dict(entry) if isinstance(entry, dict) else list(entry)
    for part, key in _keys(entry).items():
        if (value := parts.get(part)) is not None:
            value = int(value) if isinstance(entry[key], int) and str(value).isdecimal() else value
            filled[key] = [value] if isinstance(entry[key], list | np.ndarray) else value
    return type(entry)(filled)


@dataclass(frozen=True)
class SpanFormat(ListFormat):
    """How a column writes a row's spans. New ones are written as the `example` is."""

    example: Any = None

    @classmethod
    def like(cls, cells: Sequence[object]) -> "SpanFormat":
        """A new span has no id or score, which would be the example's own."""
        first = next(filter(None, map(span_entries, cells)))[0]
        known = _keys(first).values()
        return cls(example={key: first[key] for key in first if key in known} if isinstance(first, dict) else first)

    def entries(self, cell: object, where: str) -> list[object] | None:
        if (entries := span_entries(cell)) is None and cell_text(cell).strip():
            raise InputError(f'{where} has {listed([cell_text(cell)])}. Give it spans, such as [[0, 4, "LOC"]].')
        return entries

    def cell(self, entries: list[Any], own: object, longest: object) -> object:
        example, *kinds = (entry[_keys(entry)["kind"]] for entry in (self.example, *entries))
        self.require_ids(kinds, [example])
        like = own if span_entries(own) or isinstance(parsed(own), dict) else longest
        if not isinstance(outer := parsed(like), dict):
            return written_like(entries, like)
        if "entities" in outer:
            return written_like({**(outer if like is own else {}), "entities": entries}, like)
        return written_like({key: [entry.get(key) for entry in entries] for key in outer}, like)


def spanned_texts(
    texts: Sequence[str], lists: Sequence[list[Any] | None], tokens: Sequence[object], usual_unit: Unit, source: str
) -> list[SpannedText]:
    """The texts with their spans. Their words are any `tokens` that came with them."""
    all_bounds = word_bounds(texts)
    for row, cell in enumerate(tokens):
        if own := _token_bounds(texts[row], cell):
            all_bounds[row] = np.array(own)
    mentions = [list(map(_mention, entries or ())) for entries in lists]
    unit = unit_of(texts, mentions, all_bounds, usual_unit, source)
    rows, late_starts, cut_rows = [], 0, []
    for row, (text, entries, bounds) in enumerate(zip(texts, lists, all_bounds, strict=True)):
        spans = _spans(entries or (), text, unit, f"Row {row} of {source}")
        # Two spans may share what looks like one word, as in Oslo-Lima.
        for before, after in pairwise(spans):
            shared = np.flatnonzero((bounds[:, 0] < before.end) & (after.start < bounds[:, 1]))
            if len(shared) and before.end <= after.start:
                bounds = np.insert(bounds, 2 * shared[0] + 1, np.repeat(np.unique([before.end, after.start]), 2))
                bounds = bounds.reshape(-1, 2)
        # An offset inside a word has one more start before it than ends.
        offsets = [offset for span in spans for offset in span[:2]]
        is_inside = bounds[:, 0].searchsorted(offsets) > bounds[:, 1].searchsorted(offsets, "right")
        late_starts += is_inside[::2].sum()
        cut_rows += [row] if is_inside.any() else []
        rows.append(SpannedText(text, bounds, spans, unit=unit))
    if 2 * late_starts > sum(len(row.given) for row in rows):
        raise InputError(
            f"Most spans of {source} start inside a word, as in row {cut_rows[0]}. Give offsets that count characters "
            "from 0, and check that --text-column names their text."
        )
    if cut_rows:
        logger.warning(
            f"A span cuts a word in {counted(len(cut_rows), 'row')} of {source}: {listed(cut_rows, 5)}. "
            "The whole word is judged, and the span keeps its offsets unless it is corrected."
        )
    return rows
