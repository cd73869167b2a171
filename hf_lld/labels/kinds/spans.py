"""Annotation tools hold entities as spans of characters. Turn those into a tag for each word, and back."""

import logging
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hf_lld.errors import InputError
from hf_lld.labels.copies import normalise
from hf_lld.labels.kinds.iob import OUTSIDE
from hf_lld.labels.kinds.offsets import CHARACTERS, Unit, position_at, unit_of
from hf_lld.labels.kinds.span_entries import kinds_in, offsets_in, with_parts, written_span
from hf_lld.labels.kinds.word_bounds import token_bounds, word_bounds
from hf_lld.wording import counted, listed

logger = logging.getLogger(__name__)


class Span(NamedTuple):
    """Where an entity lies among its text's characters, its type, and the `entry` that the user wrote for it."""

    start: int
    end: int
    kind: str
    entry: Any


@dataclass(frozen=True, eq=False)
class SpannedText:
    """A text with its words and its spans, all of which count characters.

    Attributes:
        text: The text.
        bounds: The start and end of each word, in an array of shape `(words, 2)`.
        given: The spans that the data has, in the order of the text.
        reviewed: Any that a review gave in their place.
        unit: What the offsets count in the entries that are read and written.
    """

    text: str
    bounds: np.ndarray
    given: Sequence[Span] = ()
    reviewed: Sequence[Span] = ()
    unit: Unit = CHARACTERS

    @property
    def words(self) -> list[str]:
        """Return the text's words."""
        return [self.text[start:end] for start, end in self.bounds.tolist()]

    def words_of(self, span: Span) -> range:
        """Return the numbers of the words that a span touches. One without a type, or over spaces alone, has none."""
        if not span.kind or not self.text[span.start : span.end].strip():
            return range(0)
        first = self.bounds[:, 1].searchsorted(span.start, "right")
        stop = self.bounds[:, 0].searchsorted(span.end)
        return range(first, stop)

    def tags(self, spans: Sequence[Span], where: str) -> list[str]:
        """Return each word's IOB2 tag by these spans. Two that share a word are refused, and named by `where`."""
        distinct = {(span.start, span.end, span.kind): span for span in spans if self.words_of(span)}
        for before, after in pairwise(distinct.values()):
            if self.words_of(before).stop > self.words_of(after).start:
                both = listed(f"{span.kind}: {self.text[span.start : span.end]}" for span in (before, after))
                raise InputError(f"{where} has spans that overlap: {both}. A word can be in one entity, so keep one.")
        tags = [OUTSIDE] * len(self.bounds)
        for span in distinct.values():
            first, *others = self.words_of(span)
            tags[first] = f"B-{span.kind}"
            for word in others:
                tags[word] = f"I-{span.kind}"
        return tags

    def with_review(self, entries: Sequence[Any]) -> "SpannedText":
        """Return the text with the spans that a reviewer wrote as its `reviewed` ones."""
        given_offsets = {offsets_in(span.entry) for span in self.given}
        # A reviewer who moves a span may well leave its quote as it was.
        moved = [entry for entry in entries if offsets_in(entry) not in given_offsets]
        return replace(self, reviewed=_located_spans(entries, self.text, self.unit, "It", ignore_quotes_of=moved))

    @property
    def is_moved_by_review(self) -> bool:
        """Return whether a reviewed span has offsets that no given one has, even if it is on the same words."""
        given_offsets = {(span.start, span.end) for span in self.given}
        return any((span.start, span.end) not in given_offsets for span in self.reviewed)

    def entries(self, tags: Sequence[str], example: Any) -> list[Any]:
        """Turn each word's IOB2 tag back into spans in the user's form, in the order of the text.

        A given span on the same words keeps all that has not changed, such as its id. A new one is written like the
        `example`. Given spans that touch no word were not judged, and stay.
        """
        given = {self.words_of(span): span for span in self.given}
        reviewed = {self.words_of(span): span for span in self.reviewed}
        offsets = self.unit.offsets(self.text)
        spans = [span for span in self.given if not self.words_of(span)]
        for words, kind in _entities_in(tags):
            old = given.get(words)
            start, end = self._extent(words, reviewed.get(words) or old)
            position = {
                "start": offsets[start],
                "end": offsets[end],
                "quote": self.text[start:end],
                "first_word": words[0],
                "last_word": words[-1],
            }
            entry = example if old is None else old.entry
            if old is None or _characters_of(old.entry, offsets) != (start, end):
                entry = with_parts(entry, position)
            if old is None or normalise(old.kind) != normalise(kind):
                entry = with_parts(entry, {"kind": kind})
            spans.append(Span(start, end, kind, entry))
        return [span.entry for span in sorted(spans, key=lambda span: span.start)]

    def _extent(self, words: range, span: Span | None) -> tuple[int, int]:
        """Return the start and end of an entity: those of its `span` if it has one, and else those of its `words`."""
        if span is not None:
            return span.start, span.end
        return int(self.bounds[words[0], 0]), int(self.bounds[words[-1], 1])


def _entities_in(tags: Sequence[str]) -> list[tuple[range, str]]:
    """Return the numbers of the words of each entity in a sentence's IOB2 tags, with the entity's type."""
    letters = "".join(tag[0] for tag in tags)
    entities = []
    for found in re.finditer("BI*", letters):
        kind = tags[found.start()].removeprefix("B-")
        entities.append((range(found.start(), found.end()), kind))
    return entities


def _characters_of(entry: Any, offsets: Sequence[int]) -> tuple[int, int]:
    """Return an entry's start and end in characters, given its text's `Unit.offsets`."""
    start, end = offsets_in(entry)
    return position_at(start, offsets), position_at(end, offsets)


def _located_spans(
    entries: Iterable[Any], text: str, unit: Unit, where: str, ignore_quotes_of: Collection[Any] = ()
) -> list[Span]:
    """Find where each entry lies among the text's characters, and return the spans in the order of the text.

    An entry whose offsets miss the words that it quotes is moved to them, unless it is among `ignore_quotes_of`. One
    that lies outside the text is refused, and named by `where`.
    """
    offsets = unit.offsets(text)
    spans = []
    for entry in entries:
        written = written_span(entry)
        start, end = _characters_of(entry, offsets)
        quote = "" if entry in ignore_quotes_of else written.quote
        # The text may have been edited since, or the file put together from several tools' exports.
        if quote and text[start:end].strip() != quote and quote in text:
            start, end = _nearest_occurrence(quote, text, start)
        if not start <= end <= len(text):
            raise InputError(
                f"{where} has a span from {written.start} to {written.end}, in {offsets[-1]} {unit.name}. "
                "Check its offsets."
            )
        spans += [Span(start, end, kind, entry) for kind in kinds_in(entry)]
    return sorted(spans, key=lambda span: (span.start, span.end, span.kind))


def _nearest_occurrence(quote: str, text: str, start: int) -> tuple[int, int]:
    """Return the start and end of the occurrence of `quote` in the text that starts closest to `start`."""
    occurrences = re.finditer(re.escape(quote), text)
    return min(occurrences, key=lambda found: abs(found.start() - start)).span()


def spanned_texts(
    texts: Sequence[str], lists: Sequence[list[Any] | None], tokens: Sequence[object], usual_unit: Unit, source: str
) -> list[SpannedText]:
    """Split each text into words, and find where its spans lie.

    Args:
        texts: Each row's text.
        lists: Each row's spans as the file writes them, or `None` if it has no label.
        tokens: Each row's tokens by the annotation tool, if it gave any. They are the words wherever they fit the text.
        usual_unit: What that tool's offsets count, which stands where the spans cannot tell.
        source: The file's name, for messages.
    """
    all_bounds = word_bounds(texts)
    for row, cell in enumerate(tokens):
        tools_bounds = token_bounds(texts[row], cell)
        if tools_bounds:
            all_bounds[row] = np.array(tools_bounds)
    written = [list(map(written_span, entries or ())) for entries in lists]
    unit = unit_of(texts, written, all_bounds, usual_unit, source)
    rows = []
    for row, (text, entries, bounds) in enumerate(zip(texts, lists, all_bounds, strict=True)):
        spans = _located_spans(entries or (), text, unit, f"Row {row} of {source}")
        rows.append(SpannedText(text, _split_shared_words(bounds, spans), spans, unit=unit))
    _check_cut_words(rows, source)
    return rows


def _split_shared_words(bounds: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """Return the bounds of a text's words, with any word split that two separate spans share, as in Oslo-Lima."""
    for before, after in pairwise(spans):
        shared = np.flatnonzero((bounds[:, 0] < before.end) & (after.start < bounds[:, 1]))
        if len(shared) and before.end <= after.start:
            word = shared[0]
            start, end = bounds[word]
            cuts = sorted({before.end, after.start})
            pieces = np.array(list(pairwise([start, *cuts, end])), dtype=bounds.dtype)
            bounds = np.concatenate([bounds[:word], pieces, bounds[word + 1 :]])
    return bounds


def _check_cut_words(rows: Sequence[SpannedText], source: str) -> None:
    """Warn of spans that start or end inside a word. If most start inside one, refuse the offsets as wrong."""
    cut_starts = 0
    cut_rows = []
    for number, row in enumerate(rows):
        starts_inside = _are_inside_words([span.start for span in row.given], row.bounds)
        ends_inside = _are_inside_words([span.end for span in row.given], row.bounds)
        cut_starts += int(np.count_nonzero(starts_inside))
        if starts_inside.any() or ends_inside.any():
            cut_rows.append(number)
    span_count = sum(len(row.given) for row in rows)
    if cut_starts > span_count / 2:
        raise InputError(
            f"Most spans of {source} start inside a word, as in row {cut_rows[0]}. Give offsets that count characters "
            "from 0, and check that --text-column names their text."
        )
    if cut_rows:
        logger.warning(
            f"A span starts or ends inside a word in {counted(len(cut_rows), 'row')} of {source}: "
            f"{listed(cut_rows, 5)}. The whole word is judged, and the span keeps its offsets unless it is corrected."
        )


def _are_inside_words(positions: Sequence[int], bounds: np.ndarray) -> np.ndarray:
    """Return whether each position in a text lies strictly between the start and the end of some word."""
    words_started = bounds[:, 0].searchsorted(positions)
    words_ended = bounds[:, 1].searchsorted(positions, "right")
    return words_started > words_ended
