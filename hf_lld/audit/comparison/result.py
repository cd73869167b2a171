"""What a comparison found, and its files."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hf_lld.audit.comparison.difference import Difference
from hf_lld.audit.comparison.sentences import summary_lines
from hf_lld.audit.output.next_steps import comparison_steps
from hf_lld.audit.output.report import render_comparison
from hf_lld.audit.review.queue import Queue
from hf_lld.io.storage import PathLike, atomic_files, write_json, write_text
from hf_lld.io.table_writing import write_table
from hf_lld.labels.reviews.lines import id_heading, picked_names
from hf_lld.labels.texts import LabelledTexts
from hf_lld.metrics.intervals import wilson_interval

FORMAT_VERSION = 1


@dataclass(repr=False, eq=False)
class Comparison:
    """The result of [`compare_models`]. Print it, or use `summary`, `queue` and `save`. Its fields are internal.

    Attributes:
        data: The rows, with any reviews.
        names: The two columns of predictions.
        predictions: `(2, rows)`: each model's class id for each row, or -1.
        is_scored: Marks the rows that count: those with a label or a review, unless they are junk.
        review_queue: The rows still to review.
        sampled_rows: How many reviews are a fair sample.
        difference: The second model's accuracy less the first's.
        trust_labels: Whether the user said that the labels are right.
    """

    data: LabelledTexts
    names: list[str]
    predictions: np.ndarray
    is_scored: np.ndarray
    review_queue: Queue
    sampled_rows: int
    difference: Difference
    trust_labels: bool

    def __repr__(self) -> str:
        return "\n".join([self.summary["headline"], *self.summary["notes"]])

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`. The difference is the second model's accuracy less the first's."""
        rows = int(np.count_nonzero(self.is_scored))
        differs = self.is_scored & (self.predictions[0] != self.predictions[1])
        is_reviewed = differs & self.data.is_reviewed
        is_overruled = is_reviewed & self.data.is_labelled & (self.data.reviewed != self.data.given)
        summary = {
            "format_version": FORMAT_VERSION,
            "rows": rows,
            "left_out_rows": len(self.data) - rows,
            "differing_rows": int(np.count_nonzero(differs)),
            "reviewed_rows": int(np.count_nonzero(is_reviewed)),
            "overruled_rows": int(np.count_nonzero(is_overruled)),
            "sampled_rows": self.sampled_rows,
            "basis": self._basis(is_all_reviewed=bool((is_reviewed == differs).all())),
            "models": [self._model_summary(model, differs) for model in range(2)],
            "difference": self.difference.estimate,
            "difference_interval": list(self.difference.interval),
            "difference_interval_on_these_rows": list(self.difference.interval_on_these_rows),
            "better": self._better,
        }
        headline, *notes = summary_lines(summary)
        return {**summary, "headline": headline, "notes": notes}

    @property
    def _better(self) -> str | None:
        """The name of the better model, or `None` if the interval of the difference holds 0."""
        low, high = self.difference.interval
        if low > 0:
            return self.names[1]
        if high < 0:
            return self.names[0]
        return None

    def _basis(self, is_all_reviewed: bool) -> str:
        """Name what the verdict rests on. `is_all_reviewed` says that no row on which the models differ is open."""
        if self.sampled_rows or is_all_reviewed:
            return "reviews"
        if self.trust_labels:
            return "trusted labels"
        # Reviews that are no sample show a winner if they are so many that the other rows cannot change it.
        return "reviews" if self._better else "unchecked labels"

    def _model_summary(self, model: int, differs: np.ndarray) -> dict[str, Any]:
        """Describe one model: how often it agrees with the given labels, and its estimated accuracy.

        The accuracy counts the rows that `differs` marks as the difference does, so the two figures always agree.
        """
        data = self.data
        predicted = self.predictions[model]
        rows = int(np.count_nonzero(self.is_scored))
        right_together = int(np.count_nonzero((predicted == data.labels) & self.is_scored & ~differs))
        fewest_wins, most_wins = self.difference.wins_intervals[model]
        low, _ = wilson_interval(right_together + round(fewest_wins), rows)
        _, high = wilson_interval(right_together + round(most_wins), rows)
        agrees = (predicted == data.given)[self.is_scored & data.is_labelled]
        return {
            "column": self.names[model],
            "agreement": float(agrees.mean()) if len(agrees) else 0.0,
            "accuracy": (right_together + self.difference.wins[model]) / rows,
            "accuracy_interval": [low, high],
        }

    @property
    def _options(self) -> np.ndarray:
        """The two answers on each queued row, `(2, queued rows)`, sorted so as to hide which model gave which."""
        return np.sort(self.predictions[:, self.review_queue.item], axis=0)

    def queue(self) -> dict[str, Sequence[object]]:
        """Return the columns of `queue.csv`. Its options are the two answers by class order, whoever gave them."""
        data = self.data
        queue = self.review_queue
        rows = queue.item
        # The class id -1, for no answer, takes the blank at the end.
        names = np.array([*data.classes, ""], dtype=object)
        first, second = names[self._options].tolist()
        columns: dict[str, Sequence[object]] = {
            "row": rows.tolist(),
            "text": [data.texts[row] for row in rows],
            "option_1": first,
            "option_2": second,
            "reviewed_label": [""] * len(rows),
            "drop": [""] * len(rows),
            "picked": picked_names(queue.picked),
            "queue_position": queue.position.tolist(),
        }
        if data.ids is not None:
            columns[str(id_heading(data))] = [data.ids[row] for row in rows]
        return columns

    def save(self, folder: PathLike) -> None:
        """Write `queue.csv`, `report.html` and `summary.json`."""
        origin = self.data.origin
        assert origin is not None
        source = origin.table.source if origin.is_stored else None
        summary = {**self.summary, "source": source}
        steps = comparison_steps(source, origin.options.flags(), self.names, folder, self.trust_labels)
        page = render_comparison(self.data, self.review_queue, self.predictions, summary, steps)
        with atomic_files(folder, last="summary.json") as staging:
            write_table(staging / "queue.csv", self.queue(), for_excel=True)
            write_text(staging / "report.html", page)
            write_json(staging / "summary.json", summary)
