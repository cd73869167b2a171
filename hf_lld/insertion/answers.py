"""What the pipeline returns and the commands write."""

from typing import TypedDict


class Answer(TypedDict):
    """Where one sentence goes.

    Attributes:
        slot: The likeliest slot's letter.
        probabilities: Of all slots in order, given that the sentence belongs in one.
        passage: The text with the sentence in that slot.
        fit: The probability that it belongs in this passage at all, if the model can tell.
        notices: Reasons to distrust the answer, as sentences.
    """

    slot: str
    probabilities: list[float]
    passage: str
    fit: float | None
    notices: list[str]


class GappedAnswer(TypedDict):
    """As `Answer`, with an entry for each sentence. One that is left out has `None` in `slots`."""

    slots: list[str | None]
    probabilities: list[list[float]]
    passage: str
    fit: list[float | None]
    notices: list[str]


class Move(TypedDict):
    """A sentence that would read better elsewhere.

    Attributes:
        sentence: As it is written.
        line: Where it starts, counted from 1.
        probability: That the suggested place is better than the present one.
        to_line: The line of the suggested place.
        to_offset: Its offset in the text as it stands, in characters.
        after: The sentence that it would follow, or `None` at the start of a paragraph.
        before: The sentence that would follow it, or `None` at the end of a paragraph.
    """

    sentence: str
    line: int
    probability: float
    to_line: int
    to_offset: int
    after: str | None
    before: str | None


class ExamQuestion(TypedDict):
    """A line of a questions file, with the `probability` that the model gives its answer."""

    context: str
    sentence: str
    answer: str
    probability: float
