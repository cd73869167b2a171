"""The cheap features of every slot of a document, for one sentence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.sparse import csr_array

from hf_lld.insertion.shortlist.words import words_of
from hf_lld.insertion.text.sentences import PARAGRAPH_BREAK, plain_text

# Similarities are smoothed over about this many sentences on each side of a slot.
SMOOTHING_REACHES = (2.0, 6.0)
# A mention of one of the sentence's words fades over about this many sentences.
MENTION_REACHES = (1.5, 8.0)
TERM_KINDS = ("stems", "ngrams", "pairs", "names", "grammar")
TINY = 1e-6


@dataclass(frozen=True)
class Layout:
    """Where the slots lie among the parts that have text, which are called *units* here.

    Args:
        units: The index of each unit among the document's parts.
        units_before: For each slot, how many units come before it.
        unit_paragraphs: For each unit, the number of its paragraph. A heading counts towards the one that follows.
        slot_paragraphs: For each slot, the number of its paragraph.
    """

    units: np.ndarray
    units_before: np.ndarray
    unit_paragraphs: np.ndarray
    slot_paragraphs: np.ndarray

    def beside(self, values: np.ndarray, step: int) -> np.ndarray:
        """Return, for each slot, the row of the unit that is `step` away: -1 is the one before, and 1 the one after.

        The row is zero where the document has no such unit.
        """
        margin = np.zeros((abs(step), *values.shape[1:]), dtype=values.dtype)
        padded = np.concatenate([margin, values, margin])
        if step < 0:
            return padded[self.units_before]
        return padded[self.units_before + 2 * step - 1]


class DocumentIndex:
    """What is computed once for a document, so that any of its parts can be taken out and tried in every slot.

    A new sentence is treated as one more part, at the end.

    Args:
        parts: The text around the slots.
        vectors: A sentence vector for each part, which is zero for a part without text.
    """

    def __init__(self, parts: Sequence[str], vectors: np.ndarray) -> None:
        texts = [plain_text(part) for part in parts]
        self.words = [words_of(text) for text in texts]
        self.has_text = np.array([bool(text) for text in texts])
        self.has_break = np.array([PARAGRAPH_BREAK.search(part) is not None for part in parts])
        self.cues = np.array([words.cues for words in self.words], dtype=float)
        self.lengths = np.log1p([words.length for words in self.words])

        # Centring removes the topic that the whole document shares.
        centred = vectors - vectors[self.has_text].mean(axis=0)
        self.dense = [_unit_rows(vectors), _unit_rows(centred)]
        self.sparse = [tf_idf([getattr(words, kind) for words in self.words]) for kind in TERM_KINDS]
        self.parts_with_stem: dict[str, list[int]] = {}
        for part, words in enumerate(self.words):
            for stem in words.stems:
                self.parts_with_stem.setdefault(stem, []).append(part)

        units = np.flatnonzero(self.has_text)
        self.to_next_unit = np.zeros((len(parts), len(self.dense) + len(self.sparse)))
        self.to_next_unit[units[:-1]] = self._paired_similarities(units[:-1], units[1:])

    def features(self, taken: int) -> np.ndarray:
        """Return a row of features for each slot that is left when the part `taken` is lifted out."""
        layout = self._layout(taken)
        similarities = self._similarities(taken)[layout.units]
        neighbours = [self.words[unit] for unit in layout.units]
        sentence = self.words[taken]
        blocks = [
            _similarity_features(similarities, layout),
            self._cohesion(taken, layout),
            self._mention_features(taken, layout),
            _date_features(sentence.years, [words.years for words in neighbours], layout),
            _date_features(sentence.days, [words.days for words in neighbours], layout),
            _position_features(layout),
            self._cue_features(taken, layout),
        ]
        return np.column_stack(blocks).astype(np.float32)

    def _layout(self, taken: int) -> Layout:
        parts = np.delete(np.arange(len(self.words)), taken)
        has_text = self.has_text[parts]
        paragraphs = np.cumsum(self.has_break[parts])
        return Layout(parts[has_text], np.cumsum(has_text)[:-1], paragraphs[has_text], paragraphs[:-1])

    def _similarities(self, part: int) -> np.ndarray:
        """Return a row for each part, with its similarity of each kind to this one."""
        cosines = [vectors @ vectors[part] for vectors in self.dense]
        overlaps = [terms @ terms[[part]].toarray()[0] for terms in self.sparse]
        return _evened(cosines, overlaps)

    def _paired_similarities(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        cosines = [(vectors[first] * vectors[second]).sum(axis=1) for vectors in self.dense]
        overlaps = [(terms[first] * terms[second]).sum(axis=1) for terms in self.sparse]
        return _evened(cosines, overlaps)

    def _cohesion(self, taken: int, layout: Layout) -> np.ndarray:
        """How like each other the two units beside each slot are. A sentence is often missing where they differ."""
        to_next = self.to_next_unit[layout.units]
        # The two units beside the part that was taken out are neighbours now.
        gap = np.searchsorted(layout.units, taken)
        if 0 < gap < len(layout.units):
            to_next[gap - 1] = self._paired_similarities(layout.units[[gap - 1]], layout.units[[gap]])
        to_next[-1] = 0
        return layout.beside(_with_standard_cosine(to_next), -1)

    def _mention_features(self, taken: int, layout: Layout) -> np.ndarray:
        """Which of the sentence's words the reader has met by each slot, and how lately."""
        sentence = self.words[taken]
        stems = sorted(stem for stem in sentence.stems if len(self.parts_with_stem[stem]) > 1)
        mentions = np.zeros((len(self.words), len(stems)), dtype=bool)
        for column, stem in enumerate(stems):
            mentions[self.parts_with_stem[stem], column] = True
        mentions = mentions[layout.units]
        # A word that the document seldom uses says the most about the place.
        rarity = 1 / np.sqrt(mentions.sum(axis=0))

        since = _units_since(mentions)[layout.units_before]
        until = _units_since(mentions[::-1])[::-1][layout.units_before]
        is_new = np.isinf(since)
        traits = [is_new, np.isinf(until)]
        for reach in MENTION_REACHES:
            traits += [np.exp(-since / reach), np.exp(-until / reach), is_new * np.exp(-until / reach)]
            traits.append(np.exp(-np.minimum(since, until) / reach))
        groups = [sentence.stems, sentence.names - sentence.full_names, sentence.full_names]
        groups += [sentence.definite, sentence.opening]
        weights = np.array([[stem in group for group in groups] for stem in stems]).reshape(-1, len(groups))
        return np.sqrt(np.column_stack([trait @ (weights * rarity[:, None]) for trait in traits]))

    def _cue_features(self, taken: int, layout: Layout) -> np.ndarray:
        traits = np.column_stack([self.cues, self.lengths])
        of_sentence = np.tile(traits[taken], (len(layout.units_before), 1))
        of_units = traits[layout.units]
        return np.column_stack([of_sentence, layout.beside(of_units, -1), layout.beside(of_units, 1)])


def tf_idf(term_sets: Sequence[frozenset[str]]) -> csr_array:
    """Return a row of unit length for each set, in which a term weighs more the fewer sets have it."""
    column_of: dict[str, int] = {}
    columns = np.array([column_of.setdefault(term, len(column_of)) for terms in term_sets for term in terms], dtype=int)
    rows = np.repeat(np.arange(len(term_sets)), [len(terms) for terms in term_sets])
    weights = np.log((len(term_sets) + 1) / np.bincount(columns))[columns]
    lengths = np.sqrt(np.bincount(rows, weights**2))
    return csr_array((weights / lengths[rows], (rows, columns)), shape=(len(term_sets), len(column_of) + 1))


def _unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), TINY)


def _evened(cosines: list[np.ndarray], overlaps: list[np.ndarray]) -> np.ndarray:
    """Most overlaps are close to zero, and their square roots spread them out."""
    return np.column_stack([*cosines, *np.sqrt(overlaps)])


def _with_standard_cosine(similarities: np.ndarray) -> np.ndarray:
    """Raw cosines have another range for each encoder, so the first column is standardised within the document."""
    raw = similarities[:, 0]
    return np.column_stack([(raw - raw.mean()) / (raw.std() + TINY), similarities[:, 1:]])


def _similarity_features(similarities: np.ndarray, layout: Layout) -> np.ndarray:
    """How like the sentence each slot's neighbours, surroundings and paragraph are, and the best unit anywhere."""
    similarities = _with_standard_cosine(similarities)
    blocks = [layout.beside(similarities, step) for step in (-2, -1, 1, 2)]
    for reach in SMOOTHING_REACHES:
        blocks.append(layout.beside(_trailing_mean(similarities, reach), -1))
        blocks.append(layout.beside(_trailing_mean(similarities[::-1], reach)[::-1], 1))

    # The extra rows stand for the paragraphs before the first and after the last.
    shape = (max(layout.slot_paragraphs.max(), layout.unit_paragraphs.max()) + 2, similarities.shape[1])
    sums = np.zeros(shape)
    maxima = np.zeros(shape)
    np.add.at(sums, layout.unit_paragraphs, similarities)
    np.maximum.at(maxima, layout.unit_paragraphs, similarities)
    means = sums / np.bincount(layout.unit_paragraphs, minlength=len(sums)).clip(min=1)[:, None]
    blocks += [means[layout.slot_paragraphs + step] for step in (-1, 0, 1)]
    blocks += [maxima[layout.slot_paragraphs], maxima[layout.slot_paragraphs] - maxima.max(axis=0)]
    return np.column_stack(blocks)


def _trailing_mean(values: np.ndarray, reach: float) -> np.ndarray:
    """Return the exponential moving average of the rows up to each one."""
    decay = np.exp(-1 / reach)
    sums = lfilter([1], [1, -decay], values, axis=0)
    weights = lfilter([1], [1, -decay], np.ones(len(values)))
    return sums / weights[:, None]


def _units_since(mentions: np.ndarray) -> np.ndarray:
    """For each boundary between units, ends included, count the units since each column's last mention.

    The count is infinite before the first mention.
    """
    numbers = np.arange(1, len(mentions) + 1)[:, None]
    latest = np.maximum.accumulate(np.where(mentions, numbers, -np.inf), axis=0)
    return np.vstack([np.full(mentions.shape[1], np.inf), numbers - latest])


def _date_features(own: tuple[int, ...], of_units: Sequence[tuple[int, ...]], layout: Layout) -> np.ndarray:
    """Whether the sentence's first date continues the story: how it stands to the nearest date on each side."""
    columns = []
    dated = [unit for unit, dates in enumerate(of_units) if dates]
    if not own or not dated:
        return np.zeros((len(layout.units_before), 9))
    dated_before = np.searchsorted(dated, layout.units_before)
    last_dates = np.array([np.nan, *(of_units[unit][-1] for unit in dated)])
    first_dates = np.array([*(of_units[unit][0] for unit in dated), np.nan])
    since = own[0] - last_dates[dated_before]
    until = first_dates[dated_before] - own[0]
    distance_back = layout.units_before - np.array([-np.inf, *dated])[dated_before]
    distance_on = np.array([*dated, np.inf])[dated_before] - layout.units_before + 1
    for gap, distance in ((since, distance_back), (until, distance_on)):
        columns += [gap >= 0, gap < 0, 1 / np.sqrt(1 + np.abs(gap)), 1 / distance]
    columns.append((since >= 0) & (until >= 0))
    return np.nan_to_num(np.column_stack(columns))


def _position_features(layout: Layout) -> np.ndarray:
    """Where each slot lies in its paragraph and in the document."""
    first_unit = np.searchsorted(layout.unit_paragraphs, layout.slot_paragraphs, side="left")
    end_unit = np.searchsorted(layout.unit_paragraphs, layout.slot_paragraphs, side="right")
    before = layout.units_before - first_unit
    after = end_unit - layout.units_before
    unit_count = len(layout.units)
    in_paragraph = [before == 0, after == 0, before == 1, np.log1p(before), np.log1p(after), np.log1p(before + after)]
    in_document = [layout.units_before / unit_count, 1 / (1 + layout.units_before), first_unit == 0]
    return np.column_stack([*in_paragraph, *in_document, np.full(len(before), np.log(unit_count))])
