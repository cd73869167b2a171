"""Answers as text for a terminal."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from hf_lld.insertion.questions import Question, slot_name
from hf_lld.metrics.intervals import wilson_interval

if TYPE_CHECKING:
    from hf_lld.insertion.scoring import Answer

WIDTH = 88
BAR_WIDTH = 20
HINT_WIDTH = 44


def format_answer(question: Question, record: "Answer") -> str:
    """The passage with the sentence in place, between `>>` and `<<`, and a bar for each slot."""
    names = [slot_name(slot) for slot in range(question.slot_count)]
    passage = Question(question.parts, f">> {question.sentence} <<").filled(names.index(record["slot"]))
    paragraphs = [textwrap.fill(text, WIDTH, break_on_hyphens=False) for text in passage.split("\n\n")]
    bars = [
        f"{name:<{len(names[-1])}} {'#' * round(share * BAR_WIDTH):<{BAR_WIDTH}} {share:4.0%}  {_hint(question, slot)}"
        for slot, (name, share) in enumerate(zip(names, record["probabilities"], strict=True))
    ]
    return "\n\n".join([*paragraphs, "\n".join(bars)])


def format_accuracy(records: Sequence["Answer"]) -> str | None:
    """The accuracy on those records that have an `answer`, if any has."""
    marks = [record["slot"] == record["answer"] for record in records if "answer" in record]
    if not marks:
        return None
    low, high = wilson_interval(sum(marks), len(marks))
    return (
        f"Accuracy: {sum(marks) / len(marks):.1%} ({sum(marks)} of {len(marks)}; 95% interval {low:.1%} to {high:.1%})"
    )


def _hint(question: Question, slot: int) -> str:
    before = " ".join(question.parts[slot].split())
    if not before:
        return "at the start" if slot == 0 else "at the start of the next paragraph"
    ending = before[-HINT_WIDTH:]
    return f"after: {before}" if ending == before else f"after: ...{ending.partition(' ')[2] or ending}"
