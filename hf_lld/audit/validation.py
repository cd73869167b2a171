"""Checking a pattern on validation rows, by whether a linear model that learned it predicts their labels better.

That tells which training labels give the better model, and not which are right. So it steers training alone.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from hf_lld.audit.checks.leakage import together
from hf_lld.audit.evidence.evidence import Evidence, Words, vectors_in
from hf_lld.audit.evidence.source import Source
from hf_lld.audit.evidence.tokens import Spellings
from hf_lld.audit.fitting import FittedAudit, find_row_copies
from hf_lld.audit.models.chain import Chains
from hf_lld.audit.pattern import Judge, Verdict, count_votes
from hf_lld.audit.policy import Policy
from hf_lld.labels.annotations import Reviews
from hf_lld.labels.classes import label_ids
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.texts import LabelledTexts

# More rows would cost encoding time, and hardly ever change the answer.
MOST_ROWS = 2_000
MOST_TEXTS = 20_000
# This suits vectors of unit length.
INVERSE_PENALTY = 3


def validated(fitted: FittedAudit, training: LabelledTexts, validation: LabelledTexts) -> FittedAudit:
    """Return the fitted audit of `training` with its pattern confirmed or rejected by the `validation` rows."""
    pattern = fitted.pattern
    assert pattern is not None
    labelled = np.flatnonzero(validation.is_labelled)
    validation = validation.select(np.sort(np.random.default_rng(0).permutation(labelled)[:MOST_ROWS]))
    both, validation = together(replace(training, reviews=Reviews.none()), validation)
    evidence = _evidence_on(both, fitted.evidence)

    # The validation rows may have added classes, which moves the ids.
    class_ids = label_ids(training.classes, both.classes)
    is_taught = (training.given >= 0) & ~training.task.for_items(training.dropped)
    rivals = [np.where(is_taught, class_ids[labels], -1) for labels in (pattern.proposed, pattern.without)]
    predict = _predicted_tags if isinstance(both.task, WordTask) else _predicted_classes
    with_pattern, without_pattern = predict(both, evidence, rivals)

    gained, lost = count_votes(validation.task, validation.given, with_pattern, without_pattern)
    policy = Policy()
    is_confirmed = policy.check("validation_gain", (gained - lost) / np.sqrt(max(gained + lost, 1)))
    pattern = replace(pattern, verdict=Verdict.of(is_confirmed, Judge.VALIDATION, (gained, lost)))
    return replace(fitted, pattern=pattern, checks=[*fitted.checks, *policy.checks])


def _evidence_on(both: LabelledTexts, evidence: Sequence[Evidence]) -> Evidence:
    """Choose what the linear model sees: the encoder's vectors, or without an encoder the words."""
    vectors = vectors_in(evidence)
    encoded = None if vectors is None else vectors.for_other_rows(both)
    return encoded or Words()


def _predicted_classes(both: LabelledTexts, evidence: Evidence, rivals: list[np.ndarray]) -> list[np.ndarray]:
    """Train on each of the `rivals`, which are classes for the first rows of `both`, and predict the other rows."""
    copies = find_row_copies(both, [evidence])
    source = evidence.text_source(both, copies)
    # The distinct texts are in a random order, so the first are a fair share of a large set.
    taught = np.flatnonzero((rivals[0] >= 0) & (copies.groups[: len(rivals[0])] < MOST_TEXTS))
    training = _vectors_of(source, copies.groups[taught])
    validation = _vectors_of(source, copies.groups[len(rivals[0]) :])
    predictions = []
    for labels in rivals:
        if len(np.unique(labels[taught])) == 1 or not training.shape[1]:
            predictions.append(np.full(validation.shape[0], np.bincount(labels[taught]).argmax()))
        else:
            model = LogisticRegression(C=INVERSE_PENALTY, tol=1e-3, max_iter=1_000).fit(training, labels[taught])
            predictions.append(model.predict(validation))
    return predictions


def _vectors_of(source: Source, texts: np.ndarray) -> np.ndarray | sparse.csr_array:
    """Return the dense vectors of some distinct texts, or else their first kind of features, which is TF-IDF."""
    # The features of dense vectors would include their nearest neighbours, which take time to find.
    if source.space is not None:
        return source.space.vectors[texts]
    return source.features(texts)[0].vectors


def _predicted_tags(both: LabelledTexts, evidence: Evidence, rivals: list[np.ndarray]) -> list[np.ndarray]:
    """Train on each of the `rivals`, which are tags for the first words of `both`, and predict the other words."""
    assert isinstance(both.task, WordTask)
    texts = both.task.for_items(find_row_copies(both, [evidence]).groups)
    source = evidence.word_source(both, Spellings.of(both.task), texts)
    # The rivals tag the same words, and differ only in how.
    words = np.flatnonzero(rivals[0] >= 0)
    weights = np.zeros(both.task.items, dtype=np.float32)
    weights[words] = 1
    scorer = source.word_scorer(weights)
    predictions = []
    for labels in rivals:
        targets = np.zeros((both.task.items, len(both.classes)), dtype=np.float32)
        targets[words, labels[words]] = 1
        scores = np.sum(scorer(targets), axis=0)
        predictions.append(Chains(both.task.is_first[len(labels) :]).likeliest(scores[len(labels) :]))
    return predictions
