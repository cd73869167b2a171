"""The kinds of evidence that a caller can give an audit. Each makes a `Source` for the models to consult."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hf_lld.audit.encoders import can_read, split_encoder
from hf_lld.audit.evidence.pairs import default_question, with_pair_vectors
from hf_lld.audit.evidence.probabilities import ProbabilitySource
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.evidence.space import VectorSpace
from hf_lld.audit.evidence.tfidf import TfidfSource, tfidf_vectors
from hf_lld.audit.evidence.tokens import Spellings, WordCountSource, WordVectorSource
from hf_lld.audit.evidence.vectors import VectorSource
from hf_lld.errors import InputError
from hf_lld.features.encoder import embed_texts, embed_words
from hf_lld.labels.classes import label_ids
from hf_lld.labels.copies import Copies
from hf_lld.labels.kinds.tags import ABSENT, PRESENT, TagTask
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts


class Evidence:
    """Something that is known of the rows apart from their labels. To add a kind, subclass this and `Source`."""

    def text_source(self, data: LabelledTexts, copies: Copies) -> Source:
        """Build the source that judges whole texts, for classes and tags."""
        raise NotImplementedError

    def word_source(self, data: LabelledTexts, spellings: Spellings, texts: np.ndarray) -> Source:
        """Build the source that judges single words, for entities. `texts` has each word's distinct sentence."""
        raise NotImplementedError

    def select(self, data: LabelledTexts, rows: np.ndarray) -> Self:
        """Return the evidence on some `rows` of `data`."""
        return self

    def for_other_rows(self, other: LabelledTexts) -> Self | None:
        """Return the same kind of evidence on other rows, or `None` if only the user could supply it."""
        return self

    def followed_by(self, more: Sequence["Evidence"]) -> Self | None:
        """Append the evidence of the same kind that the user gave on `more` rows, or return `None` if there is none."""
        return None


@dataclass(frozen=True)
class Words(Evidence):
    """The texts' own words."""

    def text_source(self, data: LabelledTexts, copies: Copies) -> Source:
        """Build the source that learns from the TF-IDF vectors of the distinct texts."""
        return TfidfSource(tfidf_vectors([data.texts[row] for row in copies.first_rows]))

    def word_source(self, data: LabelledTexts, spellings: Spellings, texts: np.ndarray) -> Source:
        """Build the source that counts how other sentences tag each word."""
        return WordCountSource.of(spellings, texts)


@dataclass(frozen=True)
class Encoder:
    """A sentence encoder, and the device that it runs on.

    Attributes:
        name: The model, followed after a plus sign by any model that reads pairs.
        question: What the reader of pairs is asked about each row.
    """

    name: str
    question: str
    device: str | None = None

    @classmethod
    def for_task(cls, name: str, data: LabelledTexts, instructions: str | None, device: str | None) -> "Encoder":
        """Set up an encoder whose question is the user's `instructions`, or else one about the classes of `data`."""
        if data.task.marks_name or not data.is_labelled.any():
            given_classes = data.classes
        else:
            # A class that only a review added must not change the question, or every pair would be read again.
            given_classes = [data.classes[label] for label in np.unique(data.annotations.label)]
        return cls(name, instructions or default_question(given_classes), device)

    def encode(self, data: LabelledTexts) -> "Vectors":
        """Return the rows' vectors. Those that were computed before come from the cache."""
        sentence_encoder, reader = split_encoder(self.name)
        is_readable = can_read(self.name, data.texts)
        if isinstance(data.task, WordTask):
            vectors = embed_words(data.task.words, sentence_encoder, self.device)
            of_texts = None
        else:
            vectors = embed_texts(data.texts, sentence_encoder, self.device)
            of_texts = vectors
        if reader:
            vectors = with_pair_vectors(vectors, data, reader, self.question, self.device)
        return Vectors(vectors, of_texts, self, is_readable)


@dataclass(frozen=True, eq=False)
class Vectors(Evidence):
    """A vector for each row, or for each word where the labels are entities.

    Attributes:
        values: The vectors that the models see.
        of_texts: One for each row, without what a reader of pairs added. They show stray rows and duplicates.
        encoder: What made them, unless they are the user's own.
        is_readable: Whether that encoder knows the texts' language.
    """

    values: np.ndarray
    of_texts: np.ndarray | None
    encoder: Encoder | None = None
    is_readable: bool = True

    @classmethod
    def of_user(cls, values: np.ndarray, data: LabelledTexts) -> Self:
        """Wrap the `embeddings` that a user brought."""
        return cls(values, None if isinstance(data.task, WordTask) else values)

    def text_source(self, data: LabelledTexts, copies: Copies) -> Source:
        """Build the source that learns from the vectors of the distinct texts."""
        return VectorSource(VectorSpace.of(self.values, copies.first_rows), self.is_readable)

    def word_source(self, data: LabelledTexts, spellings: Spellings, texts: np.ndarray) -> Source:
        """Build the source that learns from each word's vector and spelling."""
        return WordVectorSource.of(self.values, spellings, texts)

    def select(self, data: LabelledTexts, rows: np.ndarray) -> Self:
        """Return the vectors of some `rows` of `data`."""
        of_texts = None if self.of_texts is None else self.of_texts[rows]
        return replace(self, values=self.values[_entries_of(rows, data)], of_texts=of_texts)

    def for_other_rows(self, other: LabelledTexts) -> "Vectors | None":
        """Encode other rows with the same encoder. Return `None` if these vectors are the user's own."""
        if self.encoder is None:
            return None
        return self.encoder.encode(other)

    def followed_by(self, more: Sequence[Evidence]) -> Self | None:
        """Append the vectors among the evidence on `more` rows, or return `None` if it has none."""
        other = vectors_in(more)
        if other is None:
            return None
        if other.values.shape[1] != self.values.shape[1]:
            raise InputError(
                "The vectors in embeddings and test_embeddings differ in width. Make both with the same model."
            )
        values = np.vstack([self.values, other.values])
        return replace(self, values=values, of_texts=None if self.of_texts is None else values)


@dataclass(frozen=True, eq=False)
class Predictions(Evidence):
    """A model's probabilities for rows that it was not trained on.

    Attributes:
        name: What the summary and any notice call them.
        probabilities: A line for each row, or for each word where the labels are entities.
        classes: The class, or the tag, of each column.
    """

    name: str
    probabilities: np.ndarray
    classes: Sequence[str]

    def text_source(self, data: LabelledTexts, copies: Copies) -> Source:
        """Build the source that passes each row's probabilities on, with their columns in the data's order."""
        return ProbabilitySource.of(self.name, self.in_order_of(data.classes), copies.groups)

    def word_source(self, data: LabelledTexts, spellings: Spellings, texts: np.ndarray) -> Source:
        """Build the source that passes each word's probabilities on, with their columns in the data's order."""
        return ProbabilitySource.of(self.name, self.in_order_of(data.classes), texts)

    def select(self, data: LabelledTexts, rows: np.ndarray) -> Self:
        """Return the probabilities of some `rows` of `data`."""
        return replace(self, probabilities=self.probabilities[_entries_of(rows, data)])

    def for_other_rows(self, other: LabelledTexts) -> Self | None:
        """Return `None`, since only the user can run their model on other rows."""
        return None

    def followed_by(self, more: Sequence[Evidence]) -> Self | None:
        """Append the predictions of the same name among the evidence on `more` rows, or return `None` without any."""
        for other in more:
            if isinstance(other, Predictions) and other.name == self.name:
                return replace(self, probabilities=np.vstack([self.probabilities, other.in_order_of(self.classes)]))
        return None

    def predicted_classes(self, data: LabelledTexts) -> np.ndarray:
        """Return the class that the model gives each item of `data`."""
        probabilities = self.in_order_of(data.classes)
        if isinstance(data.task, TagTask):
            return np.where(probabilities.ravel() > 0.5, PRESENT, ABSENT)
        return probabilities.argmax(axis=1)

    def in_order_of(self, classes: Sequence[str]) -> np.ndarray:
        """Return a column for each of `classes`. One that the model does not know has the probability 0."""
        columns = label_ids(classes, self.classes)
        return np.where(columns >= 0, self.probabilities[:, columns], np.float32(0))


def vectors_in(evidence: Sequence[Evidence]) -> Vectors | None:
    """Return the vectors among some evidence, if there are any."""
    return next((each for each in evidence if isinstance(each, Vectors)), None)


def _entries_of(rows: np.ndarray, data: LabelledTexts) -> np.ndarray:
    """Find some rows in an array that has a line for each row, or for each word where the labels are entities."""
    if isinstance(data.task, WordTask):
        return data.task.items_of(rows)
    return rows
