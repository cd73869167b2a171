"""The front door: labels in, an audit out."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hf_lld.audit.checks.leakage import tested, together
from hf_lld.audit.evidence.evidence import Evidence, Predictions, Vectors, Words
from hf_lld.audit.evidence.gathering import gather_evidence
from hf_lld.audit.fitting import FittedAudit, fit_audit
from hf_lld.audit.inputs import as_array, by_text, checked_embeddings, checked_probabilities, checked_shares
from hf_lld.audit.memorised import fit_without_memorised
from hf_lld.audit.options import AUTO, Expectations, Shares
from hf_lld.audit.output.applying import UsersTable, apply_audit
from hf_lld.audit.output.files import save_audit
from hf_lld.audit.output.notebook import notebook_html
from hf_lld.audit.output.summary import summarise
from hf_lld.audit.output.tables import issue_columns, queue_columns
from hf_lld.audit.output.terminal import summary_lines
from hf_lld.audit.pattern import Judge, Status, Verdict
from hf_lld.audit.result import AuditResult
from hf_lld.audit.reviewing import apply_reviews
from hf_lld.audit.validation import validated
from hf_lld.errors import InputError
from hf_lld.io.cells import plain_values
from hf_lld.io.storage import PathLike
from hf_lld.io.tables import is_table, table_of
from hf_lld.labels.classes import require_clear_minus_one
from hf_lld.labels.kinds.words import WordTask
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.from_python import as_names, class_id_order, labelled_texts
from hf_lld.labels.reading.held_out import read_test_set
from hf_lld.labels.reviews.files import Reviewed, with_reviews
from hf_lld.labels.texts import LabelledTexts
from hf_lld.python_wording import worded_for_python

if TYPE_CHECKING:
    from datasets import Dataset

logger = logging.getLogger(__name__)


@dataclass(repr=False, eq=False, kw_only=True)
class LabelAudit(AuditResult):
    """The result of [`audit_labels`]. Arrays have an entry for each row, in the order of the input.

    Where labels are lists, `given`, `suggested`, `reviewed`, `item_scores` and `probabilities` have an entry for each
    item, row by row. An item is a word, or a row and a tag, whose class is 1 if the row has the tag and else 0.

    Attributes:
        texts: The texts, if any were given.
        labels: The labels as they were given.
        classes: The class names. `given`, `suggested` and `reviewed` are positions in this list, or -1 for none.
        given: The given class.
        suggested: The likeliest class, which is the given one unless the row is flagged or unlabelled.
        scores: Above 0.5, the probability that the label is wrong. Below, how much the texts doubt it.
        item_scores: The same for each tag of each row, or for each word.
        probabilities: `(rows, classes)`: the probability of each true class. [`ConsensusTrainer`] trains on these.
        channel: The noise matrix, `[true, given]`: how often each true class gets each label, by the
            errors that are believed.
        reviewed: The class that a review gave.
        encoder: The sentence encoder, if one was used.
    """

    _fitted: FittedAudit
    _as_read: LabelledTexts
    _joint: FittedAudit | None = None
    _is_minus_one_open: bool = False

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.summary))

    def _repr_html_(self) -> str:
        return notebook_html(self, self.summary)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`: the estimated noise, class by class, confused pairs and conflicting copies."""
        return summarise(self)

    def issues(self) -> dict[str, list[Any]]:
        """The columns of `issues.csv`, most suspect row first. `pandas.DataFrame` and `Dataset.from_dict` take them."""
        return issue_columns(self)

    def test_issues(self) -> dict[str, list[Any]]:
        """Likewise for the test set, with `train_row` where a row copies a training row."""
        if self.test is None:
            raise InputError("This audit has no test set. Pass one to audit_labels as test=.")
        return issue_columns(self.test)

    def queue(self) -> dict[str, Sequence[object]]:
        """The columns of `queue.csv`. Fill in `reviewed_label` from the top, and pass the table as `reviewed`."""
        return queue_columns(self)

    @worded_for_python("classes")
    def with_reviews(self, reviewed: Reviewed) -> "LabelAudit":
        """Return a new audit with these reviews added to its own. No text is encoded again.

        The result is that of passing all the reviews to [`audit_labels`] at once. The models are fitted again only if
        a review adds a class.

        Args:
            reviewed: A reviewed file or table, `{row: label}`, or a list of those. A later review of a row wins.
        """
        data = with_reviews(self._as_read, reviewed)
        adds_class = data.classes != self.classes
        fitted = fit_audit(data, self.evidence, self.expectations) if adds_class else self._fitted
        audit = replace(_reviewed(fitted, data), _is_minus_one_open=self._is_minus_one_open)
        if self.test is None or self._joint is None:
            return audit
        joint = self._joint
        if adds_class:
            joint = _joint_fit(audit, together(data, self.test.data)[0], joint.evidence)
        return _with_test_rows(audit, self.test.data, joint)

    @worded_for_python()
    def apply(
        self, table: UsersTable, *, drop: bool = False, fill: bool = False, label_column: str | None = None
    ) -> UsersTable:
        """A copy of the audited table with its labels corrected, and with `original_label` and `score` added.

        Args:
            table: A `Dataset` or a `DataFrame`, with its rows in the audited order. Its columns keep their types.
            drop: Whether flagged rows are left out in place of being corrected. Reviewed rows always stay.
            fill: Whether unlabelled rows get their suggestion.
            label_column: Needed only if several columns hold the audited labels.
        """
        if fill and self._is_minus_one_open:
            require_clear_minus_one(self.data.typed_labels or ())
        return apply_audit(_without_validation(self), table, drop, fill, label_column)

    def save(self, folder: PathLike, *, source: str | None = None, flags: Sequence[str] = ()) -> None:
        """Write `issues.csv`, `queue.csv`, `report.html`, `summary.json`, and any `annotators.csv` and `test/`.

        `source` and `flags` are the data's name and the flags that read it, for the commands that the page suggests.
        """
        save_audit(self, self.summary, folder, source, flags)


@worded_for_python()
def audit_labels(
    texts: Iterable[str | Sequence[str]] | np.ndarray | None = None,
    labels: Iterable[object] | None = None,
    *,
    embeddings: ArrayLike | None = None,
    encoder: str | None = AUTO,
    reviewed: Reviewed | None = None,
    pred_probs: ArrayLike | None = None,
    errors: str = "any",
    class_shares: Shares | None = None,
    instructions: str | None = None,
    minus_one_is_label: bool | None = None,
    text_column: str | Sequence[str] | None = None,
    label_column: str | Sequence[str] | None = None,
    label_separator: str | None = None,
    id_column: str | None = None,
    classes: Iterable[object] | None = None,
    annotators: Iterable[object] | None = None,
    test: "pd.DataFrame | Dataset | PathLike | tuple[Sequence[object], Sequence[object]] | None" = None,
    test_embeddings: ArrayLike | None = None,
    test_pred_probs: ArrayLike | None = None,
    second_opinion: Iterable[object] | None = None,
) -> LabelAudit:
    """Find the labels that are probably wrong. Needs no noise rate and trains no network.

    Args:
        texts: One text or list of words a row, or a whole `Dataset` or `DataFrame`. Optional with
            `embeddings` or `pred_probs`. A `DatasetDict` gives its splits `train` and `test`.
        labels: One label a row: names or numbers. A blank, `None`, -1 or -100 marks a row without one.
            A list is a row's tags, a tag for each of its words, or its spans. For a table, their column's name.
        embeddings: `(rows, width)` vectors of your own, or one for each word, used in place of the encoder's.
        encoder: A sentence-transformers model, whose vectors are cached. `"auto"` chooses one by the texts' language.
            `None` judges by the words alone, which works in any language.
        reviewed: Labels that a person has checked: a reviewed file or table, `{row: label}`, or a list of those. They
            are trusted. Those that follow the review queue also correct the other rows, and measure the error rate.
        pred_probs: `(rows, classes)` probabilities from a model that was not trained on these rows. Columns follow
            the class ids, or the sorted class names; a `DataFrame` may name them. For words, such an array a row.
        errors: `"any"` corrects random errors, and a pattern of errors once reviews or `class_shares` confirm it.
            `"guess"` corrects a pattern unchecked, and `"random"` never does.
        class_shares: The classes' true shares: `"equal"`, a dict by class, or a list in the order of the classes.
        instructions: The labelling task in your own words, or a file that holds it, for the model that reads pairs.
        minus_one_is_label: Whether -1 is a class. By default it is one only beside -2, or beside a single other label.
            For the labels -1, 0 and 1, `apply(fill=True)` needs `True` or `False` here.
        text_column: A table's column of texts, or several. Columns that are not named are found as in a file.
        label_column: A table's column of labels, or a 0/1 column for each tag.
        label_separator: What stands between a row's tags, if they are joined in a string.
        id_column: A table's column of ids, by which a reviewed file finds its rows.
        classes: The allowed classes. Answers such as `**good**` are mapped to them, and the rest are unlabelled.
            With these and no labels at all, the queue says which texts to label first.
        annotators: Who gave each label, or a table's column that says so. Or the names of columns, of a table or of
            `labels`, that each hold one annotator's labels. The audit then has a row for each text.
        test: A test set: a table, a file, or `(texts, labels)`. See `test_issues`. It changes no other result.
        test_embeddings: The same as `embeddings`, for the test rows.
        test_pred_probs: The same as `pred_probs`, for the test rows.
        second_opinion: A model's, a rule's or a person's class for each row, or a table's column of them. Blanks are
            allowed. What it would change is a pattern, which reviews must confirm.

    Example:
    ```python
    audit = audit_labels(dataset["text"], dataset["label"])
    audit.flagged.nonzero()  # the rows to look at
    audit.save("audit")  # issues.csv, queue.csv, summary.json, report.html
    ```
    """
    is_own_split = isinstance(texts, Mapping) and test is None
    if isinstance(texts, Mapping) and is_table(texts.get("train")):
        texts, test = texts["train"], texts.get("test") if is_own_split else test
    if embeddings is None and getattr(texts, "ndim", 1) == 2 and not is_table(texts):
        texts, embeddings = None, texts
    if labels is None and classes is not None and texts is not None and not (is_table(texts) or isinstance(texts, str)):
        texts = pd.DataFrame({"text": plain_values(texts)})
    if (labels is None and not is_table(texts)) or (texts is None and embeddings is None and pred_probs is None):
        raise InputError(
            "An audit needs labels, and one of texts, embeddings and pred_probs, as in audit_labels(texts, labels)."
        )
    expectations = Expectations(errors, class_shares, instructions)
    ids = None if id_column is None else str(id_column)
    columns = as_names(text_column), as_names(label_column), ids
    options = ReadingOptions(*columns, as_names(classes), minus_one_is_label, label_separator=label_separator)
    stand_ins = None if texts is not None or embeddings is None else as_array(embeddings)
    data = labelled_texts(texts, labels, options, annotators, stand_ins, second_opinion)
    order = class_id_order(texts, data) or options.classes
    own_evidence = _own_evidence(data, embeddings, pred_probs, order)
    unreviewed = data
    data = with_reviews(data, reviewed)
    try:
        options = replace(options, label_column=labels) if isinstance(labels, str) else options
        test_set = None if test is None else _test_set(test, data, options)
    except InputError as error:
        if not is_own_split:
            raise
        # GLUE and its like hide the labels of their test split.
        logger.warning(f"The split 'test' cannot be audited. To audit another split, pass it as test=. {error}")
        test_set = None
    test_evidence = []
    if test_set is not None:
        test_evidence = _own_evidence(together(unreviewed, test_set)[1], test_embeddings, test_pred_probs, order)
    elif test_embeddings is not None or test_pred_probs is not None:
        raise InputError(
            "The arguments test_embeddings and test_pred_probs are for the rows of a test set. Pass one as test=."
        )
    audit = run_audit(data, expectations, encoder=encoder, own_evidence=own_evidence)
    if test_set is not None:
        audit = with_test(audit, test_set, test_evidence)
    return replace(audit, _is_minus_one_open=minus_one_is_label is None and not options.classes)


def run_audit(
    data: LabelledTexts,
    expectations: Expectations | None = None,
    *,
    encoder: str | None,
    own_evidence: Sequence[Evidence] = (),
    device: str | None = None,
    notices: bool = True,
) -> LabelAudit:
    """Audit checked input by its words, the user's `own_evidence`, and the vectors of an `encoder` on a `device`."""
    expectations = expectations or Expectations()
    # Bad shares must be refused before the texts are encoded.
    checked_shares(expectations, data)
    evidence = gather_evidence(data, own_evidence, encoder, expectations.instructions, device, notices)
    return _reviewed(fit_without_memorised(data, evidence, expectations), data)


def audit_again(audit: LabelAudit, rows: np.ndarray) -> LabelAudit:
    """Audit some of the same rows by the same evidence, without seeing the others."""
    data = audit.data.select(rows)
    evidence = [each.select(audit.data, rows) for each in audit.evidence]
    return _reviewed(fit_audit(data, evidence, audit.expectations), data)


def with_test(audit: LabelAudit, test: LabelledTexts, own_evidence: Sequence[Evidence] = ()) -> LabelAudit:
    """Add what a second audit, of the training and the test rows together, makes of the test rows.

    `own_evidence` is what the user brought on the test rows.
    """
    both, _ = together(audit.data, test)
    evidence = []
    for each in audit.evidence:
        joint = each.for_other_rows(both) or each.followed_by(own_evidence)
        if joint is None:
            name = each.name if isinstance(each, Predictions) else "embeddings"
            logger.warning(f"The test rows are judged without your {name}. To use them, also pass test_{name}.")
        elif not isinstance(joint, Words):
            evidence.append(joint)
    evidence = gather_evidence(both, evidence, encoder=None, instructions=None, device=None, notices=False)
    return _with_test_rows(audit, test, _joint_fit(audit, both, evidence))


def _joint_fit(audit: LabelAudit, both: LabelledTexts, evidence: Sequence[Evidence]) -> FittedAudit:
    """Fit the training and the test rows together. The user's shares cannot serve if the test set adds a class."""
    adds_class = both.classes != audit.classes or not np.isin(both.annotations.label, audit.given).all()
    shares = None if adds_class else audit.expectations.class_shares
    return fit_audit(both, evidence, replace(audit.expectations, class_shares=shares))


def _with_test_rows(audit: LabelAudit, test: LabelledTexts, joint: FittedAudit) -> LabelAudit:
    """Apply the audit's reviews to the `joint` fit, and add the test rows' part of the result."""
    both, test = together(audit.data, test)
    return replace(audit, test=tested(apply_reviews(joint, both), test, audit.data), _joint=joint)


def with_validation(audit: LabelAudit, validation: LabelledTexts) -> LabelAudit:
    """Return the audit to train on, once rows with trusted labels have settled a pattern that `awaits_evidence`."""
    if not audit.awaits_evidence or not validation.is_labelled.any():
        return audit
    return _with_fit(audit, validated(audit._fitted, audit.data, validation))


def _without_validation(audit: LabelAudit) -> LabelAudit:
    """Take back what validation rows confirmed. They show which model is better, and not which labels are right."""
    pattern = audit.pattern
    if pattern is None or (pattern.verdict.judge, pattern.verdict.status) != (Judge.VALIDATION, Status.CONFIRMED):
        return audit
    logger.warning(
        "Training corrected a pattern of errors, but no review has confirmed it, so the table keeps those labels."
    )
    return _with_fit(audit, replace(audit._fitted, pattern=replace(pattern, verdict=Verdict(Status.UNCHECKED))))


def _reviewed(fitted: FittedAudit, data: LabelledTexts) -> LabelAudit:
    """Apply the reviews in `data`, and keep the fit for later ones."""
    return LabelAudit(**vars(apply_reviews(fitted, data)), _fitted=fitted, _as_read=data)


def _with_fit(audit: LabelAudit, fitted: FittedAudit) -> LabelAudit:
    """Return the audit with another verdict on its pattern."""
    result = replace(apply_reviews(fitted, audit._as_read), test=audit.test)
    return replace(audit, **vars(result), _fitted=fitted)


def _own_evidence(
    data: LabelledTexts, embeddings: ArrayLike | None, pred_probs: ArrayLike | None, order: Sequence[str]
) -> list[Evidence]:
    """Check the vectors and the probabilities that a user brought. `order` names the columns of the latter."""
    evidence: list[Evidence] = []
    if embeddings is not None:
        evidence.append(Vectors.of_user(checked_embeddings(by_text(embeddings, data), data), data))
    if pred_probs is not None:
        probabilities = checked_probabilities(by_text(pred_probs, data), data, order)
        evidence.append(Predictions("pred_probs", probabilities, data.classes))
    return evidence


def _test_set(test: object, data: LabelledTexts, options: ReadingOptions) -> LabelledTexts:
    if isinstance(test, tuple) and len(test) == 2 and len(test[0]) == len(test[1]):
        names = "tokens" if isinstance(data.task, WordTask) else "text", "label"
        test = pd.DataFrame(dict(zip(names, map(plain_values, test), strict=True)))
        options = replace(options, text_column=(), label_column=())
    if not data.columns or not (is_table(test) or isinstance(test, str | os.PathLike)):
        raise InputError(
            "The argument test must be a table, a file, or (texts, labels) of equal length. The training rows need "
            "texts too."
        )
    return read_test_set(table_of(test, options.label_column) if is_table(test) else test, data, options)
