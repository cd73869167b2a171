"""Answering questions with a model: where each sentence goes, and whether it belongs at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import cast

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, log_expit, log_softmax, softmax

from hf_lld.distributed import loading_whole_models
from hf_lld.errors import InputError
from hf_lld.features.language import language_of
from hf_lld.insertion.jobs.answers import Answer, Candidate, GappedAnswer
from hf_lld.insertion.jobs.scoring import fit_features, similarities, slot_logits
from hf_lld.insertion.network.modeling_insertgnn import InsertGNNForSentenceInsertion
from hf_lld.insertion.readers.inference import within_budget
from hf_lld.insertion.readers.processing import InsertionProcessor
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.markdown import starts_a_block
from hf_lld.insertion.text.markers import slot_name
from hf_lld.insertion.text.questions import GappedText, Question
from hf_lld.io.hub import explain_load_errors

# A model that cannot tell whether a sentence belongs takes it that it does.
ASSUMED_FIT_LOGIT = 50.0
# Bounds the memory that features take, however many and however long the passages.
SLOTS_AT_ONCE = 4096

CANDIDATES = 3
SHORTLIST_SIZE = 48
# How far a topic reaches, in sentences, and how much it counts beside the likeness of a slot's own two neighbours.
TOPIC_REACH = 2.0
TOPIC_WEIGHT = 1.0

# In an exam every gap has its sentence, so a gap stays empty only for want of any that could belong. In nats.
EMPTY_GAP_COST = 6.0
# More than any placing can cost, so that a forced sentence is left out only when no slot is free for it. In nats.
FORCED_LEAVING_OUT_COST = 1e6


@dataclass(frozen=True)
class Scores:
    """A logit for each slot, which is minus infinity if it was not read, and the log-odds that the sentence belongs."""

    logits: np.ndarray
    fit_logit: float | None

    @property
    def probabilities(self) -> list[float]:
        return softmax(self.logits.astype(np.float64)).tolist()

    @property
    def fit(self) -> float | None:
        return None if self.fit_logit is None else float(expit(self.fit_logit))

    @property
    def belongs(self) -> bool:
        """Whether the sentence is at least as likely to belong as not. A model without `fit` takes it that it does."""
        return self.fit_logit is None or self.fit_logit >= 0


class Inserter:
    """A network together with its frozen models.

    Args:
        model: The network.
        processor: What makes its features. By default one without a cache, on the model's device.
    """

    def __init__(self, model: InsertGNNForSentenceInsertion, processor: InsertionProcessor | None = None) -> None:
        self.model = model
        self.processor = processor or InsertionProcessor(model.config, model.device, cache=False)

    @classmethod
    def load(cls, name: str, *, cache: bool = False, dtype: torch.dtype | None = None) -> "Inserter":
        """A model as `load_model` finds it, with its frozen models on the accelerator if there is one."""
        model = load_model(name)
        return cls(model, InsertionProcessor(model.config, cache=cache, dtype=dtype))

    def answer(self, items: Sequence[Question | GappedText], force: bool = False) -> list[Answer | GappedAnswer]:
        """An answer for each question. A sentence that does not seem to belong is left out, unless `force` is set."""
        scores = iter(self.score([question for item in items for question in item.questions]))
        answers: list[Answer | GappedAnswer] = []
        for item in items:
            some = list(islice(scores, len(group := item.questions)))
            answer = _answer(item, some[0], force) if isinstance(item, Question) else _gapped_answer(item, some, force)
            passage, sentences = " ".join(group[0].parts), " ".join(question.sentence for question in group)
            answer["notices"] += item.document.notices if item.document else ()
            answer["notices"] += self.language_notices(passage) or self.language_notices(sentences)
            answers.append(answer)
        return answers

    def score(self, questions: Sequence[Question], shortlist_size: int = SHORTLIST_SIZE) -> list[Scores]:
        """Score each question's own `shortlist`, and the `shortlist_size` slots that are most like its sentence."""
        config, scores = self.model.config, []
        for some in within_budget(questions, SLOTS_AT_ONCE, lambda question: question.slot_count):
            vectors = self.processor.embed(some)
            if config.format_version > 1 and config.language_model is not None:
                some = [_shortlisted(*pair, shortlist_size) for pair in zip(some, vectors, strict=True)]
            rows = self.processor.features(some, vectors)
            for question, row, logits in zip(some, rows, slot_logits(self.model, rows), strict=True):
                logits = np.where(np.isin(np.arange(len(logits)), _open_to(question)), logits, -np.inf)
                weights = config.fit_weights
                scores.append(Scores(logits, None if weights is None else float(fit_features(row, logits) @ weights)))
        return scores

    def language_notices(self, text: str) -> list[str]:
        """A warning if the text is not in the language that the model was trained on."""
        expected = self.model.config.language
        if (found := language_of(text, expected)) == expected:
            return []
        name = "English" if expected == "en" else f"in the model's language, {expected!r}"
        return [f"The text is not {name} (it looks like {found!r}), so the answer may be no better than a guess."]


def load_model(name: str) -> InsertGNNForSentenceInsertion:
    """Load a shipped model, a folder or a Hub repository, and refuse anything but a whole InsertGNN."""
    with explain_load_errors(name), loading_whole_models():
        model, report = InsertGNNForSentenceInsertion.from_pretrained(name, output_loading_info=True)
    if report["missing_keys"]:
        raise InputError(f"{name} is not a whole InsertGNN. Use fast, accurate, large, or what train-insertion wrote.")
    return model


def _shortlisted(question: Question, vectors: np.ndarray, size: int) -> Question:
    slots = {*(question.shortlist or ()), *shortlist(vectors[:-1], vectors[-1], size)}
    return replace(question, shortlist=tuple(sorted(slots)) if len(slots) < question.slot_count else None)


def _open_to(question: Question) -> Sequence[int]:
    """The slots that were read, except where a sentence like "1. Stir." would turn a paragraph into a list."""
    document = question.document
    if document is None or document.is_marked or not starts_a_block(question.sentence):
        return question.slots_to_read
    return [slot for slot in question.slots_to_read if not document.slots[slot].opens] or question.slots_to_read


def _candidates(document: Document, scores: Scores) -> list[Candidate]:
    candidates, probabilities = [], scores.probabilities
    for slot in np.argsort(-scores.logits, kind="stable")[: min(CANDIDATES, np.isfinite(scores.logits).sum())].tolist():
        offset, (after, before) = document.slots[slot].offset, document.neighbours(slot)
        place = {"line": document.line_at(offset), "offset": offset, "after": after, "before": before}
        candidates.append(cast(Candidate, {"slot": slot_name(slot), "probability": probabilities[slot], **place}))
    return candidates


def _answer(question: Question, scores: Scores, force: bool) -> Answer:
    slot = int(scores.logits.argmax()) if force or scores.belongs else None
    return {
        "slot": None if slot is None else slot_name(slot),
        "probabilities": scores.probabilities,
        "candidates": _candidates(question.document, scores) if question.document else [],
        "passage": question.filled(slot),
        "fit": scores.fit,
        "notices": _fit_notices([scores], [slot]),
    }


def _gapped_answer(text: GappedText, scores: Sequence[Scores], force: bool) -> GappedAnswer:
    fit_logits = np.array([ASSUMED_FIT_LOGIT if one.fit_logit is None else one.fit_logit for one in scores])
    is_exam = text.document.is_marked and len(text.sentences) >= len(text.document.slots)
    logits = np.stack([one.logits for one in scores])
    slots = assign(logits, fit_logits, is_exam, force)
    placed = {slot: sentence for slot, sentence in zip(slots, text.sentences, strict=True) if slot is not None}
    return {
        "slots": [None if slot is None else slot_name(slot) for slot in slots],
        "probabilities": [one.probabilities for one in scores],
        "candidates": [_candidates(text.document, one) for one in scores],
        "passage": text.document.filled(placed),
        "fit": [one.fit for one in scores],
        "notices": _fit_notices(scores, slots),
    }


def _fit_notices(scores: Sequence[Scores], slots: Sequence[int | None]) -> list[str]:
    """A notice for each sentence that does not seem to belong, which says what became of it."""
    notices = []
    for number, (one, slot) in enumerate(zip(scores, slots, strict=True), start=1):
        if not one.belongs:
            subject = "This sentence" if len(scores) == 1 else f"Sentence {number}"
            outcome = "so it was left out" if slot is None else "but was placed all the same"
            notices.append(f"{subject} does not seem to belong here, {outcome}.")
    return notices


def shortlist(parts: np.ndarray, sentence: np.ndarray, size: int) -> list[int]:
    """The `size` slots whose surroundings are most like the sentence, in reading order.

    Args:
        parts: `(slots + 1, width)`, with zeros for an empty part.
        sentence: `(width,)`.
        size: How many to keep.
    """
    likeness, has_text = similarities(parts, sentence), parts.any(axis=1).astype(float)
    topic = gaussian_filter1d(likeness, TOPIC_REACH) / np.maximum(gaussian_filter1d(has_text, TOPIC_REACH), 1e-6)
    scores = np.maximum(likeness[:-1], likeness[1:]) + TOPIC_WEIGHT * (topic[:-1] + topic[1:]) / 2
    return sorted(np.argsort(-scores, kind="stable")[:size].tolist())


def assign(logits: np.ndarray, fit_logits: np.ndarray, is_exam: bool, force: bool = False) -> list[int | None]:
    """The likeliest way to place the sentences, with at most one in a slot.

    Args:
        logits: `(sentences, slots)`, with minus infinity where a sentence cannot go.
        fit_logits: The log-odds that each sentence belongs in the passage at all.
        is_exam: Whether each slot is a gap that one of the sentences was taken from.
        force: Whether to place as many sentences as there is room for, however badly they fit.

    Returns:
        Each sentence's slot, or `None` for one that is left out.
    """
    if is_exam:
        # An exam's spare sentences are on its topic too, so a very high fit counts for no more than a high one.
        worth = log_softmax(logits, axis=1) + log_expit(fit_logits)[:, None] + EMPTY_GAP_COST
    else:
        # Doubt about where a sentence goes is no reason to leave it out.
        worth = logits - logits.max(axis=1, keepdims=True) + fit_logits[:, None]
    sentence_count, slot_count = logits.shape
    leaving_out = np.full((sentence_count, sentence_count), -FORCED_LEAVING_OUT_COST if force else 0.0)
    _, columns = linear_sum_assignment(np.hstack([worth, leaving_out]), maximize=True)
    return [int(column) if column < slot_count else None for column in columns]
