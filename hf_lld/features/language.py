"""Which language a text is in."""

from collections.abc import Sequence
from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

SAMPLE_CHARACTERS = 2_000
# A few words of English often look a little more like some other language, but never this much more.
MIN_ODDS = 30
SAMPLE_TEXTS = 40
# Texts with this share of English function words are English. That spares the identifier's second of loading.
PLAINLY_ENGLISH = 0.25


def language_of(text: str, expected: str = "en") -> str:
    """An ISO 639 code. It is `expected`, unless another language is far likelier."""
    probabilities = dict(_identifier().rank(text[:SAMPLE_CHARACTERS]))
    likeliest = next(iter(probabilities))
    return likeliest if probabilities[likeliest] > MIN_ODDS * probabilities.get(expected, 0) else expected


def are_mostly_english(texts: Sequence[str]) -> bool:
    """Judged on an evenly spaced sample."""
    sample = [text[:SAMPLE_CHARACTERS] for text in texts[:: max(1, len(texts) // SAMPLE_TEXTS)]]
    words = " ".join(sample).lower().split()
    if sum(word in ENGLISH_STOP_WORDS for word in words) >= PLAINLY_ENGLISH * len(words):
        return True
    return 2 * sum(language_of(text) == "en" for text in sample) >= len(sample)


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
