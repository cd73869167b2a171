"""Making insertion questions from plain prose, to resemble those that test makers write."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from hf_lld.insertion.text.other_languages import corpus_vocabulary
from hf_lld.insertion.text.questions import Question
from hf_lld.insertion.text.sentences import plain_text, split_paragraphs, split_sentences

# A question's answer, its place in a queue, and itself.
Draw = tuple[int, float, Question]

SLOTS = 4
# How many training questions lie inside a paragraph for each one that spans two.
ROUNDS_PER_BREAK = 5
SENTENCE_WORDS = range(5, 36)
MIN_LETTER_SHARE = 0.93

# A test maker picks a sentence with a tie that shows its place, and leaves a passage that reads well without it.
TIED_SENTENCE_WEIGHT = 3.0
DANGLING_NEIGHBOUR_WEIGHT = 0.4

POINTS_BACK = re.compile(
    r"^(\S+ ){0,3}(this|these|those|such|they|their|its|another|other|others|both|latter|former)\b"
    r"|^(it|he|she|his|her|that|but|yet|and|so|then|here|still|first|second|third|finally|later|one)\b"
    r"|\b(however|therefore|thus|hence|also|instead|moreover|furthermore|nevertheless|nonetheless|consequently"
    r"|similarly|likewise|indeed|for example|for instance|in addition|in contrast|by contrast|as a result|in fact"
    r"|in other words|on the other hand|in turn)\b",
    re.IGNORECASE,
)


def questions_from_prose(documents: Iterable[tuple[str, str]], *, seed: int = 0) -> list[Question]:
    """Return questions that take a sentence out of a paragraph, and offer four consecutive slots for it.

    Questions come in rounds of four, one for each answer, whose passages agree in whether text precedes the first
    slot and follows the last. So position gives nothing away in any prefix of the list. Those that most resemble a
    test maker's tend to come first.

    Args:
        documents: Pairs of an id and a text with blank lines between paragraphs.
        seed: Fixes the choice of slots and the order.
    """
    paragraphs = list(_new_paragraphs(documents))
    foreign = corpus_vocabulary([text for _, text in paragraphs if text])
    return _in_rounds(
        one
        for source, text in paragraphs
        for one in drawn_questions(split_sentences(text, foreign), source, random.Random(f"{seed} {text}"))
    )


def questions_across_breaks(documents: Iterable[tuple[str, str]], *, seed: int = 0) -> list[Question]:
    """Return questions whose four slots include the end of one paragraph and the start of the next."""
    paragraphs = list(_new_paragraphs(documents))
    foreign = corpus_vocabulary([text for _, text in paragraphs if text])
    return _in_rounds(
        one
        for (source, first), (next_source, second) in pairwise(paragraphs)
        if source == next_source
        for one in _across_a_break(split_sentences(first, foreign), split_sentences(second, foreign), source, seed)
    )


def interleaved(main: Sequence[Question], others: Sequence[Question]) -> list[Question]:
    """Return a round of `others` after each few rounds of `main`, so that any prefix has its share of both."""
    step = ROUNDS_PER_BREAK * SLOTS
    return [
        question
        for turn, start in enumerate(range(0, len(main), step))
        for question in (*main[start : start + step], *others[turn * SLOTS : (turn + 1) * SLOTS])
    ]


def _new_paragraphs(documents: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Each paragraph's source and text. A copy, or one that is not prose, is empty."""
    seen: set[str] = set()
    for source, text in documents:
        for paragraph in map(plain_text, split_paragraphs(text)):
            yield source, paragraph if paragraph not in seen and is_prose(paragraph) else ""
            seen.add(paragraph)


def _in_rounds(candidates: Iterable[Draw]) -> list[Question]:
    queues: dict[object, list[list[tuple[float, Question]]]] = defaultdict(lambda: [[] for _ in range(SLOTS)])
    for answer, wait, question in candidates:
        queues[tuple(bool(part.strip()) for part in question.parts)][answer].append((wait, question))
    rounds = []
    for by_answer in queues.values():
        count = min(map(len, by_answer))
        ordered = [[question for _, question in sorted(queue, key=lambda entry: entry[0])] for queue in by_answer]
        rounds += [((turn + 0.5) / count, [queue[turn] for queue in ordered]) for turn in range(count)]
    return [question for _, questions in sorted(rounds, key=lambda entry: entry[0]) for question in questions]


def take_out(sentences: Sequence[str], taken: int, slots: Sequence[int], source: str = "") -> Question:
    """Return the question that removes one sentence. `slots` count the other sentences before each slot."""
    remaining = [*sentences[:taken], *sentences[taken + 1 :]]
    parts = tuple(" ".join(remaining[start:end]) for start, end in zip([0, *slots], [*slots, None], strict=True))
    return Question(parts, sentences[taken], slots.index(taken), source)


def source_fraction(source: str, seed: int = 0) -> float:
    """Return a fixed number in [0, 1) for a document, so that its split does not depend on the other documents."""
    return random.Random(f"{seed} split {source}").random()


def is_prose(paragraph: str) -> bool:
    """Say whether a text is prose, and not a table, a formula, a list of dates or something with a marker."""
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    return letters >= MIN_LETTER_SHARE * len(paragraph) > 0 and not re.search(r"[$\\■]|\[[A-Z]\]", paragraph)


def drawn_questions(sentences: Sequence[str], source: str, generator: random.Random) -> Iterator[Draw]:
    """Return a paragraph's questions on four consecutive slots."""
    if len(sentences) < SLOTS:
        return
    first = generator.randrange(len(sentences) - SLOTS + 1)
    slots = range(first, first + SLOTS)
    for answer, taken in enumerate(slots):
        wait = _waiting_time(sentences, taken, generator)
        if can_be_taken(sentences[taken]):
            yield answer, wait, take_out(sentences, taken, slots, source)


def _across_a_break(first: list[str], second: list[str], source: str, seed: int) -> Iterator[Draw]:
    """Likewise, on the last slots of one paragraph and the first of the next."""
    if min(len(first), len(second)) < SLOTS:
        return
    generator = random.Random(f"{seed} {first[-1]} {second[0]}")
    early = generator.randrange(1, SLOTS)
    for answer in range(SLOTS):
        # Whatever the answer, as many sentences remain in each paragraph as it has slots.
        is_early = answer < early
        sentences = [*first[-early - is_early :], *second[: SLOTS - early + (not is_early)]]
        taken = answer + is_early
        wait = _waiting_time(sentences, taken, generator)
        if can_be_taken(sentence := sentences.pop(taken)):
            yield answer, wait, Question((*sentences[:early], "\n\n", *sentences[early:]), sentence, answer, source)


def _waiting_time(sentences: Sequence[str], taken: int, generator: random.Random) -> float:
    """Sorting by exponential waiting times draws in proportion to weight, without replacement."""
    weight = TIED_SENTENCE_WEIGHT if POINTS_BACK.search(sentences[taken]) else 1.0
    if taken + 1 < len(sentences) and POINTS_BACK.search(sentences[taken + 1]):
        weight *= DANGLING_NEIGHBOUR_WEIGHT
    return generator.expovariate(weight)


def can_be_taken(sentence: str) -> bool:
    """Say whether a sentence is finished, and of a length that makes a fair question."""
    return len(sentence.split()) in SENTENCE_WORDS and sentence.rstrip("\"')”’")[-1:] in ".!?"
