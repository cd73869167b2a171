"""Which language a text is in."""

from functools import cache

from py3langid.langid import MODEL_FILE, LanguageIdentifier

SAMPLE_CHARACTERS = 2_000
# A few words of English often look a little more like some other language, but never this much more.
MIN_ODDS = 30


def language_of(text: str, expected: str = "en") -> str:
    """An ISO 639 code. It is `expected`, unless another language is far likelier."""
    probabilities = dict(_identifier().rank(text[:SAMPLE_CHARACTERS]))
    likeliest = next(iter(probabilities))
    return likeliest if probabilities[likeliest] > MIN_ODDS * probabilities.get(expected, 0) else expected


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
