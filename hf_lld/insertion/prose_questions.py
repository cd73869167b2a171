"""Making insertion questions from plain prose, to resemble those that test makers write."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from hf_lld.insertion.questions import Question
from hf_lld.insertion.sentences import plain_text, split_paragraphs, split_sentences

SLOTS = 4
SENTENCE_WORDS = range(5, 36)
MIN_LETTER_SHARE = 0.93

POINTS_BACK = re.compile(
    r"^(\S+ ){0,3}(this|these|those|such|they|their|its|another|other|others|both|latter|former)\b"
    r"|^(it|he|she|his|her|that|but|yet|and|so|then|here|still|first|second|third|finally|later|one)\b"
    r"|\b(however|therefore|thus|hence|also|instead|moreover|furthermore|nevertheless|nonetheless|consequently"
    r"|similarly|likewise|indeed|for example|for instance|in addition|in contrast|by contrast|as a result|in fact"
    r"|in other words|on the other hand|in turn)\b",
    re.IGNORECASE,
)
# A test maker picks a sentence with a tie that shows its place, and leaves a passage that reads well without it.
TIED_SENTENCE_WEIGHT = 3.0
DANGLING_NEIGHBOUR_WEIGHT = 0.4


def questions_from_prose(documents: Iterable[tuple[str, str]], *, seed: int = 0) -> list[Question]:
    """Take sentences out of paragraphs, and offer four consecutive slots for each.

    Questions come in rounds of four, one for each answer, whose passages agree in whether text precedes the first
    slot and follows the last. So position gives nothing away in any prefix of the list. Those that most resemble a
    test maker's tend to come first.

    Args:
        documents: Pairs of an id and a text with blank lines between paragraphs.
        seed: Fixes the choice of slots and the order.
    """
    queues: dict[tuple[bool, bool], list[list[tuple[float, Question]]]] = defaultdict(
        lambda: [[] for _ in range(SLOTS)]
    )
    seen: set[str] = set()
    for source, text in documents:
        for paragraph in map(plain_text, split_paragraphs(text)):
            if paragraph in seen or not _is_prose(paragraph):
                continue
            seen.add(paragraph)
            for answer, wait, question in _candidates(paragraph, source, seed):
                queues[bool(question.parts[0]), bool(question.parts[-1])][answer].append((wait, question))

    rounds = []
    for by_answer in queues.values():
        count = min(map(len, by_answer))
        ordered = [[question for _, question in sorted(queue, key=lambda entry: entry[0])] for queue in by_answer]
        rounds += [((turn + 0.5) / count, [queue[turn] for queue in ordered]) for turn in range(count)]
    return [question for _, questions in sorted(rounds, key=lambda entry: entry[0]) for question in questions]


def take_out(sentences: Sequence[str], taken: int, slots: Sequence[int], source: str = "") -> Question:
    """The question that removes one sentence. `slots` count the remaining sentences before each, and hold `taken`."""
    remaining = [*sentences[:taken], *sentences[taken + 1 :]]
    parts = tuple(" ".join(remaining[start:end]) for start, end in zip([0, *slots], [*slots, None], strict=True))
    return Question(parts, sentences[taken], slots.index(taken), source)


def source_fraction(source: str, seed: int = 0) -> float:
    """A fixed number in [0, 1) for a document, so that its split does not depend on the other documents."""
    return random.Random(f"{seed} split {source}").random()


def _is_prose(paragraph: str) -> bool:
    """False for tables, formulas and lists of dates, and for text that would be read as a marker."""
    letters = sum(character.isalpha() or character == " " for character in paragraph)
    return letters >= MIN_LETTER_SHARE * len(paragraph) > 0 and not re.search(r"[$\\■]|\[[A-Z]\]", paragraph)


def _candidates(paragraph: str, source: str, seed: int) -> Iterator[tuple[int, float, Question]]:
    sentences = split_sentences(paragraph)
    if len(sentences) < SLOTS:
        return
    generator = random.Random(f"{seed} {paragraph}")
    first = generator.randrange(len(sentences) - SLOTS + 1)
    slots = range(first, first + SLOTS)
    for answer, taken in enumerate(slots):
        weight = TIED_SENTENCE_WEIGHT if POINTS_BACK.search(sentences[taken]) else 1.0
        if taken + 1 < len(sentences) and POINTS_BACK.search(sentences[taken + 1]):
            weight *= DANGLING_NEIGHBOUR_WEIGHT
        # Sorting by exponential waiting times draws in proportion to weight, without replacement.
        wait = generator.expovariate(weight)
        if len(sentences[taken].split()) in SENTENCE_WORDS and sentences[taken].rstrip("\"')")[-1:] in ".!?":
            yield answer, wait, take_out(sentences, taken, slots, source)
