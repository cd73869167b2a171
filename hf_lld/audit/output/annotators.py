"""What an audit found of each annotator."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from hf_lld.audit.models.noise_matrix import totals
from hf_lld.audit.result import AuditResult

# Each annotator starts with this many made-up answers at the mean accuracy, so that a few answers give no 0 or 100%.
PRIOR_ANSWERS = 4
# A confusion is usual from this many expected answers, and from this share of the answers on the true class.
USUAL_ANSWERS = 2.0
USUAL_SHARE = 0.05
MOST_CONFUSIONS = 3


class Confusion(TypedDict):
    """The finding that this `share` of an annotator's answers on texts of the `true_label` are `label`."""

    true_label: str
    label: str
    share: float


class Annotator(TypedDict):
    """What the summary says of one annotator."""

    annotator: str
    answers: int
    estimated_accuracy: float
    usual_confusions: list[Confusion]


def annotator_summary(audit: AuditResult) -> dict[str, object]:
    """Rate each annotator's answers against the audit's probabilities, and list the least accurate first."""
    crowd = audit.data.crowd
    assert crowd is not None
    annotator_of_answer = audit.data.annotations.annotator
    answer_counts = np.bincount(annotator_of_answer, minlength=len(crowd.names))
    right = _chances_of_being_right(audit)
    are_known = _can_tell_apart(audit, int(np.count_nonzero(answer_counts)))
    if are_known:
        right_counts = np.bincount(annotator_of_answer, weights=right, minlength=len(crowd.names))
        accuracies = (right_counts + PRIOR_ANSWERS * right.mean()) / (answer_counts + PRIOR_ANSWERS)
    else:
        accuracies = np.full(len(crowd.names), right.mean())

    confusions = _usual_confusions(audit, len(crowd.names))
    records: list[Annotator] = [
        {
            "annotator": crowd.names[annotator],
            "answers": int(answer_counts[annotator]),
            "estimated_accuracy": round(float(accuracies[annotator]), 4),
            "usual_confusions": confusions[annotator][:MOST_CONFUSIONS],
        }
        for annotator in np.argsort(accuracies.round(4), kind="stable").tolist()
        if answer_counts[annotator]
    ]
    return {"annotators": records, "accuracies_are_known": are_known}


def _chances_of_being_right(audit: AuditResult) -> np.ndarray:
    """Return the probability that each of the annotators' answers is right."""
    answers = audit.data.annotations
    by_posterior = audit.probabilities[answers.item, answers.label].astype(np.float64)
    # Where no error is believed, the posterior is sure of every label, but the scores still tell annotators apart.
    is_rows_label = answers.label == audit.given[answers.item]
    by_scores = np.where(is_rows_label, 1 - audit.scores[answers.item], 1)
    return np.minimum(by_posterior, by_scores)


def _can_tell_apart(audit: AuditResult, annotators: int) -> bool:
    """Say whether the annotators' accuracies can be told apart.

    When just two answered the same texts, only reviews or a second opinion show which was right where they differ.
    """
    are_two_on_same_texts = annotators == 2 and audit.data.annotations.overlap > 0
    has_tie_breaker = bool(audit.sampled_rows or audit.data.second_opinion)
    return has_tie_breaker or not are_two_on_same_texts


def _usual_confusions(audit: AuditResult, annotators: int) -> list[list[Confusion]]:
    """List for each annotator the large cells off the diagonal of their confusion matrix, the largest first."""
    answers = audit.data.annotations
    classes = audit.classes
    # Only the pairs of an annotator and a label that occur get a line, which keeps the matrices small.
    pairs, pair_of_answer = np.unique(answers.annotator * len(classes) + answers.label, return_inverse=True)
    pair_annotators, pair_labels = np.divmod(pairs, len(classes))
    # These have a column for each true class: the expected answers with the pair's label, and with any label.
    with_label = totals(pair_of_answer, len(pairs), answers.item, audit.probabilities)
    with_any_label = totals(answers.annotator, annotators, answers.item, audit.probabilities)[pair_annotators]
    # A right answer is no confusion.
    with_label[np.arange(len(pairs)), pair_labels] = 0

    usual_cells = np.argwhere(with_label >= np.maximum(USUAL_ANSWERS, USUAL_SHARE * with_any_label))
    largest_first = np.argsort(-with_label[usual_cells[:, 0], usual_cells[:, 1]], kind="stable")
    confusions: list[list[Confusion]] = [[] for _ in range(annotators)]
    for pair, true_class in usual_cells[largest_first].tolist():
        share = float(with_label[pair, true_class] / with_any_label[pair, true_class])
        confusions[pair_annotators[pair]].append(
            {"true_label": classes[true_class], "label": classes[pair_labels[pair]], "share": round(share, 4)}
        )
    return confusions


def annotator_columns(records: Sequence[Annotator]) -> dict[str, Sequence[object]]:
    """Return the columns of `annotators.csv`."""
    return {
        "annotator": [record["annotator"] for record in records],
        "answers": [record["answers"] for record in records],
        "estimated_accuracy": [record["estimated_accuracy"] for record in records],
        "usual_confusions": [_confusions_in_words(record["usual_confusions"]) for record in records],
    }


def _confusions_in_words(confusions: Sequence[Confusion]) -> str:
    """Word some confusions for one cell, as in "spam as ham (12%); ham as spam (5%)"."""
    return "; ".join(f"{each['true_label']} as {each['label']} ({each['share']:.0%})" for each in confusions)
