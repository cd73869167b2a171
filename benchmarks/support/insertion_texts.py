"""Wikipedia prose with sentences taken out or moved, for the benchmarks of whole documents."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from benchmarks.support.insertion import documents, is_expository
from hf_lld.insertion.jobs.misplaced import taken_out
from hf_lld.insertion.text.document import Document
from hf_lld.insertion.text.prose_questions import can_be_taken, is_prose
from hf_lld.insertion.text.questions import GappedText, Question, read_document, read_record
from hf_lld.insertion.text.sentences import plain_text, split_paragraphs, split_sentences

GAPS, SPARE_SENTENCES = 5, 2
GAPPED_TEXT_SENTENCES, MOVED_TEXT_SENTENCES = 15, 20


@dataclass(frozen=True)
class MovedText:
    """A document in which one sentence was moved, and that sentence's true neighbours within its paragraph."""

    document: Document
    sentence: str
    neighbours: tuple[str | None, str | None]


def excerpts(split: str, length: int) -> Iterator[tuple[list[str], list[str]]]:
    """From each article that has one, a run of sentences, each with the space after it, and its other sentences."""
    for source, article in documents("wikipedia", split):
        paragraphs = [text for text in split_paragraphs(article) if is_prose(text) and is_expository(text)]
        groups = [split_sentences(plain_text(text)) for text in paragraphs]
        sentences = [one + (" " if n < len(group) else "\n\n") for group in groups for n, one in enumerate(group, 1)]
        if starts := [
            start for start in accumulate(map(len, groups), initial=0) if start + 2 * length < len(sentences)
        ]:
            start = random.Random(source).choice(starts)
            yield sentences[start : start + length], [*sentences[:start], *sentences[start + length :]]


def gapped_texts(split: str, spares_from: str) -> Iterator[GappedText]:
    """Five gaps that do not touch, their sentences, and two more from the `"same"` article or `"another"`."""
    for (_, foreign), (sentences, others) in pairwise(excerpts(split, GAPPED_TEXT_SENTENCES)):
        generator = random.Random(sentences[0])
        gaps = [n + place for n, place in enumerate(sorted(generator.sample(range(len(sentences) - GAPS + 1), GAPS)))]
        spares = [one.strip() for one in (others if spares_from == "same" else foreign) if can_be_taken(one.strip())]
        context = "".join(one.replace(one.strip(), "■") if n in gaps else one for n, one in enumerate(sentences))
        asked = [*(sentences[gap] for gap in gaps), *generator.sample(spares, SPARE_SENTENCES)]
        yield read_record({"context": context.strip(), "sentences": asked})


def texts_with_a_moved_sentence(split: str) -> Iterator[MovedText]:
    """A text in which one sentence was moved past two others or more."""
    for sentences, _ in excerpts(split, MOVED_TEXT_SENTENCES):
        generator = random.Random(sentences[0])
        number = generator.choice([n for n, one in enumerate(sentences) if can_be_taken(one.strip())])
        original = read_document("".join(sentences).strip(), is_markdown=False)
        sentence = sentences.pop(number)
        if number and sentence.endswith("\n"):
            sentences[number - 1] = sentences[number - 1].strip() + "\n\n"
        rest = read_document("".join(sentences).strip(), is_markdown=False)
        starts = [*accumulate(map(len, sentences), initial=0)]
        low, high = starts[max(number - 1, 0)] - 2, starts[min(number + 1, len(sentences))]
        slot = generator.choice([n for n, slot in enumerate(rest.slots) if not low <= slot.offset <= high])
        yield moved_text(original, rest, sentence.strip(), slot)


def long_texts_with_a_moved_sentence(split: str, articles: range) -> Iterator[MovedText]:
    """A 5,000-word text in which one sentence was moved to a slot that was drawn at random."""
    for number in articles:
        generator = random.Random(number)
        original = read_document(long_text(split, 5000, number), is_markdown=False)
        sentence = generator.choice([one for one in original.sentences().values() if can_be_taken(one)])
        rest = read_document(original.text.replace(sentence, "", 1), is_markdown=False)
        yield moved_text(original, rest, sentence, generator.randrange(len(rest.slots)))


def moved_text(original: Document, rest: Document, sentence: str, slot: int) -> MovedText:
    """The `rest` of an `original` text, with the sentence that it lacks put in another slot."""
    start = original.text.index(sentence)
    slots_before = sum(one.offset <= start for one in original.slots)
    after, _ = original.neighbours(slots_before - 1)
    _, before = original.neighbours(slots_before)
    return MovedText(read_document(rest.filled({slot: sentence}), is_markdown=False), sentence, (after, before))


def long_text(split: str, words: int, skip: int = 0) -> str:
    """So many words of articles, starting from one that has 5,000 by itself."""
    articles = [text for _, text in documents("wikipedia", split) if len(text.split()) >= 5000]
    return first_words("\n\n".join(articles[skip : skip + words // 5000 + 1]), words)


def first_words(text: str, words: int) -> str:
    """The text up to the end of the paragraph in which it reaches so many words."""
    paragraphs = split_paragraphs(text)
    sizes = accumulate((len(paragraph.split()) for paragraph in paragraphs), initial=0)
    return "\n\n".join(paragraph for paragraph, size in zip(paragraphs, sizes, strict=False) if size < words)


def long_questions(split: str, articles: range, each: int) -> Iterator[Question]:
    """Sentences taken out of 5,000-word texts, which may go in any of their slots."""
    for number in articles:
        document = read_document(long_text(split, 5000, number), is_markdown=False)
        indices = [index for index, sentence in document.sentences().items() if can_be_taken(sentence)]
        for index in random.Random(number).sample(indices, each):
            yield replace(taken_out(document.parts, index), answer=index - 1, shortlist=None)


def section_questions(split: str, count: int, words: int) -> Iterator[Question]:
    """A sentence taken out of a run of about so many words from the middle of each article."""
    articles = [(source, text) for source, text in documents("wikipedia", split) if len(text.split()) >= 3 * words]
    for source, text in articles[:count]:
        generator = random.Random(source)
        paragraphs = split_paragraphs(text)
        rest = "\n\n".join(paragraphs[generator.randrange(len(paragraphs) // 2) :])
        document = read_document(first_words(rest, words), is_markdown=False)
        index = generator.choice([index for index, sentence in document.sentences().items() if can_be_taken(sentence)])
        yield replace(taken_out(document.parts, index), answer=index - 1, shortlist=None)


def empties_its_paragraph(question: Question) -> bool:
    """Whether the sentence was a whole paragraph, whose empty place then shows where it was."""
    return not question.paragraphs[question.answer][-1] and not question.paragraphs[question.answer + 1][0]
