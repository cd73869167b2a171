"""What people call their text and label columns. Each tuple is a tier, and an earlier tier outranks a later one."""

import re
import unicodedata

TEXT_NAMES = (
    ("text",),
    (
        *("texts", "sentence", "review", "review_text", "review_body", "content", "body", "message", "comment"),
        *("comment_text", "tweet", "tweet_text", "document", "utterance", "query", "question", "phrase", "sms"),
    ),
    ("description", "abstract", "input", "prompt", "headline"),
)
LABEL_NAMES = (
    ("label",),
    ("labels", "noisy_label"),
    ("class", "category", "target", "sentiment", "intent", "topic", "tag", "polarity", "y", "label_text", "label_name"),
    # Answer keys come last, so that they are never trained on by accident.
    ("gold", "gold_label", "clean_label", "true_label"),
)
ANY_TEXT_NAME = frozenset(name for tier in TEXT_NAMES for name in tier)
ANY_LABEL_NAME = frozenset(name for tier in LABEL_NAMES for name in tier)


def name_key(name: str) -> str:
    """A column's name, whatever its case and spacing."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())
