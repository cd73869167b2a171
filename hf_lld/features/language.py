"""Which language a text is in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

SAMPLE_CHARACTERS = 2_000
# A few words of English often look a little more like some other language, but never this much more.
MIN_ODDS = 30
SAMPLE_TEXTS = 200
# A data set is in the languages of this share of its texts.
MOST = 0.75
# A text with this share of English function words is English. That spares the identifier's second of loading.
PLAINLY_ENGLISH = 0.2
# The identifier's code for numbers, addresses and the like.
NO_LANGUAGE = "zxx"


def language_of(text: str, expected: str = "en") -> str:
    """Return the ISO 639 code of a text's language. It is `expected`, unless another language is far likelier."""
    probabilities = dict(_identifier().rank(text[:SAMPLE_CHARACTERS]))
    likeliest = next(iter(probabilities))
    return likeliest if probabilities[likeliest] > MIN_ODDS * probabilities.get(expected, 0) else expected


def sample_of(texts: Sequence[str]) -> list[str]:
    """Return the starts of some evenly spaced texts."""
    count = min(len(texts), SAMPLE_TEXTS)
    return [texts[step * len(texts) // count][:SAMPLE_CHARACTERS] for step in range(count)]


def are_mostly_in(languages: Sequence[str], texts: Sequence[str]) -> bool:
    """Say whether most of a sample of the texts are in these languages.

    The `languages` must include English, because a text that is too short to tell counts as English.
    """
    sample = sample_of(texts)
    doubtful = [text for text in sample if not _is_plainly_english(text)]
    allowed = (1 - MOST) * len(sample)
    if len(doubtful) <= allowed:
        return True
    counts = Counter(map(language_of, doubtful))
    return sum(counts[language] for language in counts.keys() - {*languages, NO_LANGUAGE}) <= allowed


def _is_plainly_english(text: str) -> bool:
    words = text.lower().split()
    return sum(word in ENGLISH_STOP_WORDS for word in words) >= PLAINLY_ENGLISH * len(words)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
