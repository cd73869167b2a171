"""The front door: labels in, an audit out."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hf_lld.audit.correction import corrected_posterior
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.audit.error_rate import estimate_error_rate
from hf_lld.audit.judging import judge
from hf_lld.audit.result import LabelAudit
from hf_lld.audit.review_queue import review_queue
from hf_lld.audit.sources.source import Source
from hf_lld.audit.sources.vectors import VectorSource
from hf_lld.audit.sources.words import WordSource
from hf_lld.errors import InputError
from hf_lld.features.encoder import embed_texts
from hf_lld.labels.copies import group_copies, group_texts
from hf_lld.labels.from_python import as_names, is_table, labelled_texts
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.review_files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts


def audit_labels(
    texts: Iterable[str] | np.ndarray | None = None,
    labels: Iterable[Any] | None = None,
    *,
    embeddings: Any = None,
    encoder: str | None = DEFAULT_ENCODER,
    reviewed: Reviewed | None = None,
    minus_one_is_label: bool = False,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    classes: Iterable[object] | None = None,
) -> LabelAudit:
    """Find the labels that are probably wrong. Needs no noise rate and trains no network.

    Args:
        texts: One text a row, or a whole `Dataset` or `DataFrame`. May be left out if there are `embeddings`.
        labels: One label a row: names or numbers. A blank, `None`, -1 or -100 marks a row without one.
            For a table, the name of their column.
        embeddings: `(rows, width)` vectors of your own, used in place of the encoder's.
        encoder: A sentence-transformers model, whose vectors are cached. `None` judges by the words alone, which
            works in any language.
        reviewed: Labels that a person has checked: a reviewed file, `{row: label}`, or a list of those. They are
            trusted, they correct the other rows, and they give an estimate of the true error rate.
        minus_one_is_label: Whether -1 is a class. It also is when there is only one other.
        text_column: A table's column of texts, or several. Columns that are not named are found as in a file.
        label_column: A table's column of labels.
        id_column: A table's column of ids, by which a reviewed file finds its rows.
        classes: The allowed classes. Answers such as `**good**` are mapped to them, and the rest are unlabelled.

    Example:

    ```python
    audit = audit_labels(dataset["text"], dataset["label"])
    audit.flagged.nonzero()  # the rows to look at
    audit.save("audit")  # issues.csv, queue.csv, summary.json, report.html
    ```
    """
    if embeddings is None and getattr(texts, "ndim", 1) == 2 and not is_table(texts):
        texts, embeddings = None, texts
    if (labels is None and not is_table(texts)) or (texts is None and embeddings is None):
        raise InputError("audit_labels needs labels, and texts or embeddings: audit_labels(texts, labels).")
    ids = None if id_column is None else str(id_column)
    options = ReadingOptions(as_names(text_column), as_names(label_column), ids, as_names(classes), minus_one_is_label)
    data = labelled_texts(texts, labels, options)
    vectors = None if embeddings is None else _checked_embeddings(embeddings, len(data))
    return run_audit(with_reviews(data, reviewed), encoder=encoder, embeddings=vectors)


def run_audit(
    data: LabelledTexts, *, encoder: str | None, embeddings: np.ndarray | None = None, device: str | None = None
) -> LabelAudit:
    """The one way into the audit, for checked input. `device` is the encoder's."""
    if embeddings is not None:
        encoder = None
    elif encoder and data.columns:
        embeddings = embed_texts(data.texts, encoder, device)
    labels, reviewed = data.given, data.reviewed
    judgement = judge(*_sources_and_groups(data, embeddings), labels, len(data.classes))
    evidence = judgement.evidence

    # Reviews never move this ranking, so it is the same one that chose the rows to review.
    labelled = np.flatnonzero(labels >= 0)
    ranking = labelled[np.argsort(evidence.posterior[labelled, labels[labelled]], kind="stable")]
    checked = reviewed >= 0
    probabilities, suspicious, error_rate = judgement.probabilities, evidence.posterior, None
    if checked.any():
        probabilities = suspicious = corrected_posterior(evidence, reviewed)
        # Even a review seldom meets a class so rare, and must not relabel it away.
        spared = labelled[judgement.unconfirmed[labels[labelled]] & ~checked[labelled]]
        spared = spared[~np.isin(labels[spared], labels[checked & (reviewed != labels)])]
        probabilities[spared] = evidence.posterior[spared]
    if checked[ranking].any():
        expected = 1 - float(probabilities[labelled, labels[labelled]].mean())
        error_rate = estimate_error_rate(checked[ranking], (checked & (reviewed != labels))[ranking], expected)

    scores, alternatives = _scores_and_alternatives(suspicious, labels)
    return LabelAudit(
        texts=data.texts if data.columns else None,
        labels=[name or "" for name in data.given_names] if data.typed_labels is None else data.typed_labels,
        classes=data.classes,
        given=labels,
        suggested=np.where((scores > 0.5) | (labels < 0), alternatives, labels),
        scores=scores,
        probabilities=probabilities,
        channel=judgement.channel,
        reviewed=reviewed,
        encoder=encoder or None,
        _data=data,
        _groups=evidence.groups,
        _queue=review_queue(ranking, evidence.groups, np.flatnonzero(checked)),
        _alternatives=alternatives,
        _error_rate=error_rate,
        _unconfirmed=judgement.unconfirmed,
        _informed=judgement.informed,
    )


def _sources_and_groups(data: LabelledTexts, embeddings: np.ndarray | None) -> tuple[list[Source], np.ndarray]:
    """What is known of each distinct text, and each row's distinct text."""
    sources: list[Source] = []
    if data.columns:
        first_rows, groups = group_texts(data.texts)
        sources.append(WordSource([data.texts[row] for row in first_rows]))
    if embeddings is not None:
        if not data.columns:
            first_rows, groups = group_copies(vector.tobytes() for vector in embeddings)
        sources.append(VectorSource(embeddings, first_rows))
    return sources, groups


def _scores_and_alternatives(posterior: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The probability that each label is wrong, and the likeliest class other than the given one."""
    is_given = np.arange(posterior.shape[1]) == labels[:, None]
    others = np.where(is_given, 0, posterior)
    # Summing the other classes keeps small scores apart, where 1 - p would round them all to 0.
    scores = np.where(labels >= 0, others.sum(axis=1, dtype=np.float64).clip(0, 1), 0)
    others[is_given] = -1
    return scores, others.argmax(axis=1)


def _checked_embeddings(embeddings: Any, rows: int) -> np.ndarray:
    if hasattr(embeddings, "detach"):
        embeddings = embeddings.detach().float().cpu()
    vectors = np.asarray(embeddings)
    if vectors.ndim != 2 or len(vectors) != rows or not vectors.size or vectors.dtype.kind not in "fiub":
        raise InputError(
            f"Expected embeddings as a dense array of numbers of shape ({rows}, width); got shape {vectors.shape} "
            f"of {vectors.dtype}."
        )
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(f"The embedding of row {finite.argmin()} holds NaN or infinity. Encode that row again.")
    return vectors
