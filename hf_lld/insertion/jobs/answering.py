"""Answering questions with a model: where each sentence goes, and whether it belongs at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, log_expit, log_softmax, softmax

from hf_lld.distributed import loading_whole_models
from hf_lld.errors import InputError
from hf_lld.features.language import language_of
from hf_lld.insertion.jobs.answers import Answer, Candidate, GappedAnswer, percent
from hf_lld.insertion.jobs.scoring import fit_features, plain_scores, slot_logits
from hf_lld.insertion.network.modeling_insertgnn import InsertGNNForSentenceInsertion
from hf_lld.insertion.readers.inference import within_budget
from hf_lld.insertion.readers.processing import Features, InsertionProcessor
from hf_lld.insertion.shortlist.choice import SHORTLIST_SIZE, pooled, shortlist, slot_prior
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
# A placement with a lower probability is more likely wrong than right, so the user is asked to look at it.
SURE_ENOUGH = 0.5

# In an exam every gap has its sentence, so a gap stays empty only for want of any that could belong. In nats.
EMPTY_GAP_COST = 6.0
# More than any placing can cost, so that a forced sentence is left out only when no slot is free for it. In nats.
FORCED_LEAVING_OUT_COST = 1e6


@dataclass(frozen=True)
class Scores:
    """What a model made of one sentence.

    Args:
        logits: One for each slot. It is minus infinity where the sentence cannot go.
        fit_logit: The log-odds that the sentence belongs in the passage at all, if the model can tell.
    """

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
        """Return a model as `load_model` finds it, with its frozen models on the accelerator if there is one."""
        model = load_model(name)
        return cls(model, InsertionProcessor(model.config, cache=cache, dtype=dtype))

    def answer(self, items: Sequence[Question | GappedText], force: bool = False) -> list[Answer | GappedAnswer]:
        """Return an answer for each question. A sentence that does not seem to belong is left out, unless forced."""
        all_scores = iter(self.score([question for item in items for question in item.questions]))
        answers = []
        for item in items:
            questions = item.questions
            scores = list(islice(all_scores, len(questions)))
            answer: Answer | GappedAnswer
            if isinstance(item, Question):
                answer = _answer(item, scores[0], force)
            else:
                answer = _gapped_answer(item, scores, force)
            if item.document is not None:
                answer["notices"] += item.document.notices
            passage = " ".join(questions[0].parts)
            sentences = " ".join(question.sentence for question in questions)
            answer["notices"] += self.language_notices(passage) or self.language_notices(sentences)
            answers.append(answer)
        return answers

    def score(self, questions: Sequence[Question], shortlist_size: int = SHORTLIST_SIZE) -> list[Scores]:
        """Return the scores of each question's slots.

        Args:
            questions: Passages and sentences. The slots in a question's own `shortlist` are always read.
            shortlist_size: How many of the ranker's best slots are read, in a document that has more.
        """
        scores: list[Scores] = []
        for batch in within_budget(questions, SLOTS_AT_ONCE, lambda question: question.slot_count):
            vectors = self.processor.embed(batch)
            priors = [self._prior(*pair, shortlist_size) for pair in zip(batch, vectors, strict=True)]
            asked = [_shortlisted(*pair, shortlist_size) for pair in zip(batch, priors, strict=True)]
            rows = self.processor.features(asked, vectors)
            logits = slot_logits(self.model, rows)
            scores += map(self._scores, asked, rows, logits, priors)
        return scores

    def _prior(self, question: Question, vectors: np.ndarray, shortlist_size: int) -> np.ndarray | None:
        """Return the ranker's log-probabilities, or `None` if every slot is to be read."""
        config = self.model.config
        can_skip_slots = config.format_version > 1 and config.language_model is not None
        # The ranker learned from sentence boundaries, and a person who marks a slot wants it read.
        is_marked = question.document is not None and question.document.is_marked
        if is_marked or not can_skip_slots or question.slot_count <= shortlist_size:
            return None
        return slot_prior(question, vectors)

    def _scores(self, question: Question, row: Features, logits: np.ndarray, prior: np.ndarray | None) -> Scores:
        if prior is not None:
            logits = pooled(logits, plain_scores(row["evidence"]), prior, question.slots_to_read)
        logits = _only_at(_open_to(question), logits)
        weights = self.model.config.fit_weights
        if weights is None:
            return Scores(logits, None)
        # Only the slots that were read have evidence of their own.
        evidence = fit_features(row, _only_at(question.slots_to_read, logits))
        return Scores(logits, float(evidence @ weights))

    def language_notices(self, text: str) -> list[str]:
        """Return a warning if the text is not in the language that the model was trained on."""
        expected = self.model.config.language
        if (found := language_of(text, expected)) == expected:
            return []
        name = "English" if expected == "en" else f"in the model's language, {expected!r}"
        return [f"The text is not {name} (it looks like {found!r}), so the answer may be no better than a guess."]


def load_model(name: str) -> InsertGNNForSentenceInsertion:
    """Return a shipped model, or the one in a folder or a Hub repository.

    Raises:
        InputError: If it cannot be loaded, or is not a whole InsertGNN.
    """
    with explain_load_errors(name), loading_whole_models():
        model, report = InsertGNNForSentenceInsertion.from_pretrained(name, output_loading_info=True)
    if report["missing_keys"]:
        raise InputError(f"{name} is not a whole InsertGNN. Use fast, accurate, large, or what train-insertion wrote.")
    return model


def _shortlisted(question: Question, prior: np.ndarray | None, size: int) -> Question:
    if prior is None:
        return replace(question, shortlist=None)
    return replace(question, shortlist=shortlist(prior, size, required=question.shortlist or ()))


def _only_at(slots: Sequence[int], logits: np.ndarray) -> np.ndarray:
    return np.where(np.isin(np.arange(len(logits)), slots), logits, -np.inf)


def _open_to(question: Question) -> Sequence[int]:
    """List the slots, except those where a sentence like "1. Stir." would turn a paragraph into a list."""
    document = question.document
    every_slot = range(question.slot_count)
    if document is None or document.is_marked or not starts_a_block(question.sentence):
        return every_slot
    inside_paragraphs = [slot for slot in every_slot if not document.slots[slot].opens]
    has_been_read = not set(inside_paragraphs).isdisjoint(question.slots_to_read)
    return inside_paragraphs if has_been_read else every_slot


def _candidates(document: Document, scores: Scores) -> list[Candidate]:
    probabilities = scores.probabilities
    count = min(CANDIDATES, np.isfinite(scores.logits).sum())
    candidates = []
    for slot in np.argsort(-scores.logits, kind="stable")[:count].tolist():
        offset = document.slots[slot].offset
        after, before = document.neighbours(slot)
        candidate = Candidate(
            slot=slot_name(slot),
            probability=probabilities[slot],
            line=document.line_at(offset),
            offset=offset,
            after=after,
            before=before,
        )
        candidates.append(candidate)
    return candidates


def _answer(question: Question, scores: Scores, force: bool) -> Answer:
    slot = int(scores.logits.argmax()) if force or scores.belongs else None
    return {
        "slot": None if slot is None else slot_name(slot),
        "probabilities": scores.probabilities,
        "candidates": _candidates(question.document, scores) if question.document else [],
        "passage": question.filled(slot),
        "fit": scores.fit,
        "notices": _fit_notices([scores], [slot]) + _doubt_notices(question.document, [scores], [slot]),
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
        "notices": _fit_notices(scores, slots) + _doubt_notices(text.document, scores, slots),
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


def _doubt_notices(document: Document | None, scores: Sequence[Scores], slots: Sequence[int | None]) -> list[str]:
    """Return a notice for each sentence that is probably not in the right place of a document.

    Marked passages get none, because the other sentences of an exam can settle a choice that is doubtful by itself.
    """
    if document is None or document.is_marked:
        return []
    notices = []
    for number, (one, slot) in enumerate(zip(scores, slots, strict=True), start=1):
        if slot is None or one.probabilities[slot] >= SURE_ENOUGH:
            continue
        subject = "the sentence" if len(scores) == 1 else f"sentence {number}"
        line = document.line_at(document.slots[slot].offset)
        chance = percent(one.probabilities[slot])
        notices.append(f"Check {subject}: its place on line {line} is only a guess ({chance}).")
    return notices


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
