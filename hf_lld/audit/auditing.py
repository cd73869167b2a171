"""The front door: labels in, an audit out."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.audit.findings import examine
from hf_lld.audit.given_arrays import checked_matrix, checked_probabilities, checked_shares
from hf_lld.audit.options import Expectations, Shares
from hf_lld.audit.result import LabelAudit
from hf_lld.audit.sources.probabilities import ProbabilitySource
from hf_lld.audit.sources.source import Source
from hf_lld.audit.sources.vectors import VectorSource
from hf_lld.audit.sources.words import WordSource
from hf_lld.errors import InputError
from hf_lld.features.encoder import embed_texts
from hf_lld.labels.columns import are_paired
from hf_lld.labels.copies import group_copies, group_near_copies, group_texts
from hf_lld.labels.from_python import as_names, class_id_order, is_table, labelled_texts
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.review_files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts


def audit_labels(
    texts: Iterable[str] | np.ndarray | None = None,
    labels: Iterable[object] | None = None,
    *,
    embeddings: ArrayLike | None = None,
    encoder: str | None = DEFAULT_ENCODER,
    reviewed: Reviewed | None = None,
    pred_probs: ArrayLike | None = None,
    errors: str = "any",
    class_shares: Shares | None = None,
    minus_one_is_label: bool = False,
    text_column: str | Sequence[str] | None = None,
    label_column: str | None = None,
    id_column: str | None = None,
    classes: Iterable[object] | None = None,
) -> LabelAudit:
    """Find the labels that are probably wrong. Needs no noise rate and trains no network.

    Args:
        texts: One text a row, or a whole `Dataset` or `DataFrame`. Optional with `embeddings` or `pred_probs`.
        labels: One label a row: names or numbers. A blank, `None`, -1 or -100 marks a row without one.
            For a table, the name of their column.
        embeddings: `(rows, width)` vectors of your own, used in place of the encoder's.
        encoder: A sentence-transformers model, whose vectors are cached. `None` judges by the words alone, which
            works in any language.
        reviewed: Labels that a person has checked: a reviewed file, `{row: label}`, or a list of those. They are
            trusted. Those that follow the review queue also correct the other rows, and measure the error rate.
        pred_probs: `(rows, classes)` probabilities from a model that was not trained on these rows. Columns follow
            the class ids, or the sorted class names; a `DataFrame` may name them.
        errors: `"any"`, or `"random"` to mend only errors that look random.
        class_shares: The classes' true shares: `"equal"`, a dict by class, or a list in the order of the classes.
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
    if (labels is None and not is_table(texts)) or (texts is None and embeddings is None and pred_probs is None):
        raise InputError("audit_labels needs labels, and texts, embeddings or pred_probs: audit_labels(texts, labels).")
    expectations = Expectations(errors, class_shares)
    ids = None if id_column is None else str(id_column)
    options = ReadingOptions(as_names(text_column), as_names(label_column), ids, as_names(classes), minus_one_is_label)
    data = labelled_texts(texts, labels, options)
    vectors = None if embeddings is None else checked_matrix(embeddings, len(data), "embeddings", "width")
    order = class_id_order(texts, data) or options.classes
    data = with_reviews(data, reviewed)
    probabilities = None if pred_probs is None else checked_probabilities(pred_probs, data, order)
    return run_audit(data, expectations, encoder=encoder, embeddings=vectors, pred_probs=probabilities)


def run_audit(
    data: LabelledTexts,
    expectations: Expectations | None = None,
    *,
    encoder: str | None,
    embeddings: np.ndarray | None = None,
    pred_probs: np.ndarray | None = None,
    device: str | None = None,
) -> LabelAudit:
    """The one way into the audit, for checked input. `device` is the encoder's."""
    expectations = expectations or Expectations()
    shares = checked_shares(expectations, data.classes)
    if embeddings is not None or not data.columns:
        encoder = None
    elif encoder:
        embeddings = embed_texts(data.texts, encoder, device)

    first_rows, groups, copies = _distinct_texts(data, embeddings)
    order = _order_of_classes(data.given, groups, len(data.classes))
    sources: list[Source] = []
    if data.columns:
        sources.append(WordSource([data.texts[row] for row in first_rows]))
    if embeddings is not None:
        sources.append(VectorSource(embeddings, first_rows))
    if pred_probs is not None:
        sources.append(ProbabilitySource(pred_probs[:, order], groups))
    rank = np.append(np.argsort(order), -1)
    findings = examine(
        sources,
        groups,
        copies,
        rank[data.given],
        replace(data.reviews, label=rank[data.reviews.label]),
        len(order),
        random_only=expectations.errors == "random",
        shares=None if shares is None else shares[order],
        paired=are_paired(data.columns),
    ).renumbered(order)

    return LabelAudit(
        texts=data.texts if data.columns else None,
        labels=[name or "" for name in data.given_names] if data.typed_labels is None else data.typed_labels,
        classes=data.classes,
        given=data.given,
        suggested=np.where((findings.scores > 0.5) | (data.given < 0), findings.alternatives, data.given),
        scores=findings.scores,
        probabilities=findings.probabilities,
        channel=findings.channel,
        reviewed=data.reviewed,
        encoder=encoder or None,
        _data=replace(data, reviews=findings.reviews),
        _expectations=expectations,
        _copies=copies,
        _queue=findings.queue,
        _alternatives=findings.alternatives,
        _verdict=findings.verdict,
    )


def audit_again(audit: LabelAudit, rows: np.ndarray) -> LabelAudit:
    """The same audit of some rows, which sees none of the others."""
    return run_audit(audit._data.select(rows), audit._expectations, encoder=audit.encoder)


def _distinct_texts(data: LabelledTexts, embeddings: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A row for each distinct text; each row's distinct text; and the same where only exact copies count as one."""
    if data.columns:
        copies = group_texts(data.texts)
        return *group_near_copies(data.texts, copies), copies[1]
    contents = np.arange(len(data)) if embeddings is None else embeddings
    first_rows, groups = group_copies(content.tobytes() for content in contents)
    return first_rows, groups, groups


def _order_of_classes(labels: np.ndarray, groups: np.ndarray, classes: int) -> np.ndarray:
    """An order that follows the texts, so that renaming a class cannot change a fold, a draw or a rounding."""
    rows = np.flatnonzero(labels >= 0)
    first_text = np.full(classes, len(groups))
    np.minimum.at(first_text, labels[rows], groups[rows])
    return np.lexsort((np.bincount(labels[rows], groups[rows], classes), first_text))
