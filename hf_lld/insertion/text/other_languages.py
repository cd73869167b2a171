"""Telling the end of a sentence from an abbreviation or an ordinal number in a text that is not English.

No list of abbreviations is ever complete, and the sentence splitters that rely on one cut after "inkl." or "Avda.".
So a full stop ends a sentence here only if the text itself gives evidence for it. That loses some true boundaries,
which is the smaller harm: a missing slot cannot break a sentence.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

from hf_lld.features.language import NO_LANGUAGE, are_mostly_in, language_of

# Few abbreviations are as long as the first of these, and hardly any as the second.
LONG_WORD = 5
VERY_LONG_WORD = 9
# A shorter word is often spelled like an abbreviation.
SHORTEST_KNOWN_WORD = 3
# Articles, pronouns and prepositions are this short. A longer word may be a common one that also serves as a name.
LONGEST_FUNCTION_WORD = 4
# An ordinal number has fewer digits than a year.
YEAR_DIGITS = 4

_WORD = r"[\p{L}\p{M}]+"
_WORD_AND_STOP = regex.compile(rf"({_WORD})(\.?)")
_FULL_STOP = regex.compile(rf"(?r)({_WORD}|\d+|[^\s.]?)\.[^\w\s!?]*\Z")
_CLOSING_MARK = regex.compile(r"""[\p{Pe}\p{Pi}\p{Pf}"']""")
# French sets a space after its opening quotation mark, and several languages open speech with a dash.
_SENTENCE_START = regex.compile(r"(?:[«—–] )?[\p{P}\p{S}]*([\p{Lu}\p{Lo}][\p{L}\p{M}]*)")


class Vocabulary:
    """The words of a text, which show what its full stops mean.

    Args:
        text: The whole document or corpus. The longer it is, the more boundaries are found.
    """

    def __init__(self, text: str) -> None:
        found = _WORD_AND_STOP.findall(text)
        self.with_stop = Counter(word for word, stop in found if stop)
        self.without_stop = Counter(word for word, stop in found if not stop)

    def confirms_boundary(self, before: str, after: str) -> bool:
        """Say whether a sentence surely ends between two pieces of text, the first of which ends with a stop.

        The second must start as a sentence does. A full stop then needs a very long word or a closing mark before it,
        or two of three clues: the word before it is long, that word usually has no stop, and the next word is a short
        one that is written in small letters elsewhere.
        """
        start = _SENTENCE_START.match(after)
        if start is None:
            return False
        ending = _FULL_STOP.search(before)
        if ending is None:
            return True
        last_word = ending[1]
        if _CLOSING_MARK.fullmatch(last_word) or _letters(last_word) >= VERY_LONG_WORD:
            return True
        clues = [_is_long(last_word), self._is_whole_word(last_word), self._is_function_word(start[1])]
        return clues.count(True) >= 2

    def _is_whole_word(self, word: str) -> bool:
        return _letters(word) >= SHORTEST_KNOWN_WORD and self.without_stop[word] >= self.with_stop[word]

    def _is_function_word(self, word: str) -> bool:
        return len(word) <= LONGEST_FUNCTION_WORD and word.istitle() and word.lower() in self.without_stop


def foreign_vocabularies(paragraphs: Sequence[str]) -> list[Vocabulary | None]:
    """Return `None` for each English paragraph of a document, and the document's vocabulary for each of the others.

    A paragraph that is too short to tell is taken to be in the language in which the document starts.
    """
    text = " ".join(paragraphs)
    usual = language_of(text)
    is_english = [language_of(paragraph, usual) in ("en", NO_LANGUAGE) for paragraph in paragraphs]
    vocabulary = None if all(is_english) else Vocabulary(text)
    return [None if english else vocabulary for english in is_english]


def corpus_vocabulary(texts: Sequence[str]) -> Vocabulary | None:
    """Return the vocabulary of a corpus, or `None` if it is mostly English."""
    return None if are_mostly_in(["en"], texts) else Vocabulary(" ".join(texts))


def _is_long(word: str) -> bool:
    if word.isdigit():
        return len(word) >= YEAR_DIGITS
    return _letters(word) >= LONG_WORD


def _letters(word: str) -> int:
    """Count a word's letters. A Korean syllable has two or three."""
    return len(regex.findall(r"\p{L}", unicodedata.normalize("NFD", word)))
