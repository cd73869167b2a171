"""What the pipeline returns and the commands write, and its form for a terminal."""

import textwrap
from collections.abc import Sequence
from typing import TypedDict, cast

from hf_lld.insertion.text.markers import slot_index, slot_name
from hf_lld.insertion.text.questions import GappedText, Question
from hf_lld.metrics.intervals import wilson_interval

WIDTH = 88
BAR_WIDTH = 20
HINT_WIDTH = 44
MOST_BARS = 12
# Checking a suggested move takes moments, so it is worth doing at fairly long odds.
WORTH_A_LOOK = 0.1


class Candidate(TypedDict):
    """One of the likeliest places for a sentence.

    Attributes:
        slot: Its letter.
        probability: As in `probabilities`.
        line: Its line in the text without the sentence, counted from 1.
        offset: Its offset there, in characters.
        after: The text that the sentence would follow, or `None` at the start of a paragraph.
        before: The text that would follow it, or `None` at the end of a paragraph.
    """

    slot: str
    probability: float
    line: int
    offset: int
    after: str | None
    before: str | None


class Answer(TypedDict):
    """Where one sentence goes.

    Attributes:
        slot: The likeliest slot's letter, or `None` if the sentence does not seem to belong and was left out.
        probabilities: Of all slots in order, given that the sentence belongs in one.
        candidates: The three likeliest places, the best first.
        passage: The text with the sentence in that slot, if it has one.
        fit: The probability that it belongs in this passage at all, if the model can tell.
        notices: Reasons to distrust the answer, as sentences.
    """

    slot: str | None
    probabilities: list[float]
    candidates: list[Candidate]
    passage: str
    fit: float | None
    notices: list[str]


class GappedAnswer(TypedDict):
    """As `Answer`, with an entry for each sentence. One that is left out has `None` in `slots`."""

    slots: list[str | None]
    probabilities: list[list[float]]
    candidates: list[list[Candidate]]
    passage: str
    fit: list[float | None]
    notices: list[str]


class Move(TypedDict):
    """A sentence that would read better elsewhere.

    Attributes:
        sentence: As it is written.
        line: Where it starts, counted from 1.
        probability: That the sentence is misplaced, and that the suggested place is the right one.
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


def slots_of(answer: Answer | GappedAnswer) -> list[str | None]:
    """Return each sentence's slot, whether the question had one sentence or several."""
    if "slots" in answer:
        return cast(GappedAnswer, answer)["slots"]
    return [answer["slot"]]


def percent(probability: float) -> str:
    """Return a probability in whole per cent, without rounding it up to a certainty."""
    return ">99%" if probability > 0.99 else f"{probability:.0%}"


def format_either(item: Question | GappedText, answer: Answer | GappedAnswer) -> str:
    """Return the passage with one sentence or several in place, between `>>` and `<<`, and how sure each place is."""
    if isinstance(item, Question):
        return format_answer(item, cast(Answer, answer))
    answer = cast(GappedAnswer, answer)
    pairs = zip(answer["slots"], item.sentences, strict=True)
    passage = item.document.filled({slot_index(slot): f">> {sentence} <<" for slot, sentence in pairs if slot})
    return f"{_wrapped(passage)}\n\n{format_placings(item, answer)}"


def format_answer(question: Question, answer: Answer) -> str:
    """Return the passage with the sentence in place, between `>>` and `<<`, and bars for the likeliest slots."""
    marked = Question(question.parts, f">> {question.sentence} <<", document=question.document)
    shares = answer["probabilities"]
    shown = sorted(sorted(range(len(shares)), key=lambda slot: -shares[slot])[:MOST_BARS])
    bars = [
        f"{slot_name(slot):<{len(slot_name(shown[-1]))}} {'#' * round(shares[slot] * BAR_WIDTH):<{BAR_WIDTH}} "
        f"{percent(shares[slot]):>4}  {_hint(question.parts, slot)}"
        for slot in shown
    ]
    if len(shares) > MOST_BARS and not (question.document and question.document.is_marked):
        bars = _candidate_lines(answer["candidates"])
    fit = [] if answer["fit"] is None else [f"Fit: {answer['fit']:.0%}"]
    chosen = None if answer["slot"] is None else slot_index(answer["slot"])
    sections = [_wrapped(marked.filled(chosen)), "\n".join(bars), " ".join(fit + answer["notices"])]
    return "\n\n".join(filter(None, sections))


def format_placings(text: GappedText, answer: GappedAnswer) -> str:
    """Return where each sentence went, or that it was left out. In a document its likeliest places follow."""
    lines, document = [], text.document
    entries = zip(text.sentences, answer["slots"], answer["probabilities"], answer["fit"], strict=True)
    for number, (sentence, slot, shares, fit) in enumerate(entries, start=1):
        place, figures = "Left out", [] if fit is None else [f"fit {fit:.0%}"]
        if slot is not None:
            index = slot_index(slot)
            where = f"Slot {slot}" if document.is_marked else f"Line {document.line_at(document.slots[index].offset)}"
            place = f"{where}, {_hint(document.parts, index)}"
            figures.insert(0, f"{percent(shares[index])} for this place")
        lines += [f"{number}. {sentence}", f"   {place}" + (f" ({', '.join(figures)})" if figures else "")]
        lines += [] if document.is_marked else _candidate_lines(answer["candidates"][number - 1], "   ")
    return "\n".join([*lines, *answer["notices"]])


def format_moves(moves: Sequence[Move]) -> str:
    """Return each sentence that may be misplaced and where it would go, and say which moves are worth a look."""
    if not moves:
        return "No sentence would read better elsewhere."
    entries = []
    for rank, move in enumerate(moves, start=1):
        place = f"after: {_ending(move['after'])}" if move["after"] else f"before: {_opening(move['before'] or '')}"
        entries.append(
            f"{rank}. Line {move['line']}: {' '.join(move['sentence'].split())}\n"
            f"   Perhaps better on line {move['to_line']} ({percent(move['probability'])}), {place}"
        )
    likely = sum(move["probability"] >= WORTH_A_LOOK for move in moves)
    if likely == 0:
        entries.append("None of these moves is likely to be right. Sound prose has such sentences too.")
    elif likely == 1 and len(moves) > 1:
        entries.append("Look at the first move. Those after it are unlikely to be right.")
    elif likely < len(moves):
        entries.append(f"Look at the first {likely} moves. Those after them are unlikely to be right.")
    return "\n".join(entries)


def format_accuracy(marks: Sequence[bool]) -> str:
    """Return the share of sentences that went where the key has them."""
    low, high = wilson_interval(sum(marks), len(marks))
    share = sum(marks) / len(marks)
    return f"Accuracy: {share:.1%} ({sum(marks)} of {len(marks)}; 95% interval {low:.1%} to {high:.1%})"


def _candidate_lines(candidates: Sequence[Candidate], indent: str = "") -> list[str]:
    lines = [f"{indent}The likeliest places:"]
    for one in candidates:
        neighbours = f"{_ending(one['after'] or '¶')} >><< {_opening(one['before'] or '¶')}"
        lines.append(f"{indent}{percent(one['probability']):>4}  Line {one['line']}: {neighbours}")
    return lines


def _wrapped(passage: str) -> str:
    return "\n".join(textwrap.fill(line, WIDTH, break_on_hyphens=False) for line in passage.strip("\r\n").splitlines())


def _hint(parts: Sequence[str], slot: int) -> str:
    if before := parts[slot].rpartition("\n\n")[2].strip():
        return f"after: {_ending(before)}"
    return "at the start" if slot == 0 else f"before: {_opening(parts[slot + 1])}"


def _ending(text: str) -> str:
    text = " ".join(text.split())
    ending = text[-HINT_WIDTH:]
    return text if ending == text else f"...{ending.partition(' ')[2] or ending}"


def _opening(text: str) -> str:
    text = " ".join(text.split())
    opening = text[:HINT_WIDTH]
    return text if opening == text else f"{opening.rpartition(' ')[0] or opening}..."
