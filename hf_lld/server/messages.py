"""What passes between the server and the process that holds the audit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from hf_lld.audit.options import AUTO, Expectations
from hf_lld.labels.options import ReadingOptions

if TYPE_CHECKING:
    from hf_lld.labels.texts import LabelledTexts


@dataclass(frozen=True)
class Settings:
    """What the user asked for. `source` is the data, `folder` is `--output-dir`, and the rest are flags."""

    source: str
    folder: Path
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    reviewed: Sequence[str] = ()
    expectations: Expectations = field(default_factory=Expectations)
    encoder: str | None = AUTO
    test: str | None = None
    test_split: str | None = None
    fail_above: float | None = None
    prediction_column: Sequence[str] = ()
    trust_labels: bool = False


class Entry(NamedTuple):
    """A row, with how it was picked and its position, as the columns of `queue.csv` have them."""

    row: int
    picked: str = "hand"
    position: int = 0


class Review(NamedTuple):
    """An `Entry` with the row's right label, or with no label and `junk` set."""

    row: int
    picked: str
    position: int
    label: str | None
    junk: bool = False


@dataclass(frozen=True)
class Opening:
    """What the server needs to know of the data, once.

    Attributes:
        data: The rows, without the table that they came from.
        reviews: Those that were made before this run.
        fingerprint: It changes with the texts, the labels and any predictions.
        page: The page's HTML.
        script_hash: The hash of its script.
        command: The command that goes on from here, and its arguments, but for the reviews and the output folder.
    """

    data: "LabelledTexts"
    reviews: list[Review]
    fingerprint: str
    page: bytes
    script_hash: str
    command: list[str]


@dataclass(frozen=True)
class Refit:
    """The result for one set of reviews.

    Attributes:
        findings: What the page shows, encoded already so that the server only has to pass it on.
        queue: The rows still to review.
        point: The latest point of the page's plot, if the reviews measure one.
        lines: The result in words, for the terminal.
        status: The command's exit status, if it ends here.
    """

    findings: bytes
    queue: list[Entry]
    point: dict[str, Any] | None
    lines: list[str]
    status: int = 0
