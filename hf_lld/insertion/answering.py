"""Answering questions with a model: where each sentence goes, and whether it belongs at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from scipy.special import expit, softmax

from hf_lld.errors import InputError
from hf_lld.features.language import language_of
from hf_lld.insertion.answers import Answer, GappedAnswer
from hf_lld.insertion.assignment import assign
from hf_lld.insertion.belonging import fit_evidence
from hf_lld.insertion.markers import slot_name
from hf_lld.insertion.modeling_insertgnn import InsertGNNForSentenceInsertion
from hf_lld.insertion.processing import InsertionProcessor
from hf_lld.insertion.questions import GappedText, Question
from hf_lld.insertion.scoring import slot_logits
from hf_lld.insertion.shortlist import SHORTLIST_SIZE, shortlist
from hf_lld.io.hub import explain_load_errors

DOES_NOT_BELONG = "This sentence does not seem to belong here."
# A model that cannot tell whether a sentence belongs takes it that it does.
ASSUMED_FIT_LOGIT = 50.0
# Bounds the memory that features take, however many and however long the passages.
SLOTS_AT_ONCE = 4096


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

    def answer(self, items: Sequence[Question | GappedText]) -> list[Answer | GappedAnswer]:
        """An answer for each question, whether it has one sentence or several."""
        groups = [[item] if isinstance(item, Question) else item.questions for item in items]
        scores = iter(self.score([question for group in groups for question in group]))
        answers: list[Answer | GappedAnswer] = []
        for item, group in zip(items, groups, strict=True):
            some = list(islice(scores, len(group)))
            answer = _answer(item, some[0]) if isinstance(item, Question) else _gapped_answer(item, some, True)
            answer["notices"] += self._notices(group)
            answers.append(answer)
        return answers

    def place(self, text: GappedText, may_leave_out: bool) -> GappedAnswer:
        """As `answer`, with the choice of placing even a sentence that does not seem to belong."""
        answer = _gapped_answer(text, self.score(text.questions), may_leave_out)
        answer["notices"] += self._notices(text.questions)
        return answer

    def score(self, questions: Sequence[Question], shortlist_size: int = SHORTLIST_SIZE) -> list[Scores]:
        """Score each question's `candidates`, and as many more of its slots as the shortlist holds."""
        config, scores = self.model.config, []
        for some in _portions(questions):
            vectors = self.processor.embed(some)
            if config.format_version > 1 and config.language_model is not None:
                some = [_shortlisted(*pair, shortlist_size) for pair in zip(some, vectors, strict=True)]
            rows = self.processor.features(some, vectors)
            for question, row, logits in zip(some, rows, slot_logits(self.model, rows), strict=True):
                logits = np.where(np.isin(np.arange(len(logits)), question.slots_to_read), logits, -np.inf)
                weights = config.fit_weights
                scores.append(Scores(logits, None if weights is None else float(fit_evidence(row, logits) @ weights)))
        return scores

    def language_notices(self, text: str) -> list[str]:
        """A warning if the text is not in the language that the model was trained on."""
        expected = self.model.config.language
        if (found := language_of(text, expected)) == expected:
            return []
        name = "English" if expected == "en" else f"in the model's language, {expected!r}"
        return [f"The text is not {name} (it looks like {found!r}), so the answer may be no better than a guess."]

    def _notices(self, questions: Sequence[Question]) -> list[str]:
        passage, sentences = " ".join(questions[0].parts), " ".join(question.sentence for question in questions)
        return self.language_notices(passage) or self.language_notices(sentences)


def load_model(name: str) -> InsertGNNForSentenceInsertion:
    """Load `"fast"`, `"accurate"`, a folder or a Hub repository, and refuse anything but a whole InsertGNN."""
    with explain_load_errors(name):
        model, report = InsertGNNForSentenceInsertion.from_pretrained(name, output_loading_info=True)
    if report["missing_keys"]:
        raise InputError(f"{name} is not a whole InsertGNN. Use fast, accurate, or what train-insertion wrote.")
    return model


def _portions(questions: Sequence[Question]) -> Iterator[list[Question]]:
    portion: list[Question] = []
    widest = 0
    for question in questions:
        widest = max(widest, question.slot_count)
        if portion and widest * (len(portion) + 1) > SLOTS_AT_ONCE:
            yield portion
            portion, widest = [], question.slot_count
        portion.append(question)
    if portion:
        yield portion


def _shortlisted(question: Question, vectors: np.ndarray, size: int) -> Question:
    slots = {*(question.candidates or ()), *shortlist(vectors[:-1], vectors[-1], size)}
    return replace(question, candidates=tuple(sorted(slots)) if len(slots) < question.slot_count else None)


def _answer(question: Question, scores: Scores) -> Answer:
    slot = int(scores.logits.argmax())
    return {
        "slot": slot_name(slot),
        "probabilities": scores.probabilities,
        "passage": question.filled(slot),
        "fit": scores.fit,
        "notices": [DOES_NOT_BELONG] if scores.fit is not None and scores.fit < 0.5 else [],
    }


def _gapped_answer(text: GappedText, scores: Sequence[Scores], may_leave_out: bool) -> GappedAnswer:
    fit_logits = np.array([ASSUMED_FIT_LOGIT if one.fit_logit is None else one.fit_logit for one in scores])
    is_exam = text.document.is_marked and len(text.sentences) >= len(text.document.slots)
    slots = assign(
        np.stack([one.logits for one in scores]), fit_logits if may_leave_out else fit_logits.clip(1), is_exam
    )
    doubted = np.flatnonzero(fit_logits < 0) + 1
    placed = {slot: sentence for slot, sentence in zip(slots, text.sentences, strict=True) if slot is not None}
    return {
        "slots": [None if slot is None else slot_name(slot) for slot in slots],
        "probabilities": [one.probabilities for one in scores],
        "passage": text.document.filled(placed),
        "fit": [one.fit for one in scores],
        "notices": [
            f"Sentence {n} does not seem to belong here." if len(scores) > 1 else DOES_NOT_BELONG for n in doubted
        ],
    }
