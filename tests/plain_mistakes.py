"""Texts whose words give their class away, with a few wrong labels that any audit finds."""

import numpy as np

ROWS = 200
WRONG = list(range(4, ROWS, 13))
IS_GOOD = np.arange(ROWS) % 4 < 2
SAID_GOOD = IS_GOOD ^ np.isin(np.arange(ROWS), WRONG)
LABELS, NOISY = (np.where(good, "good", "bad").tolist() for good in (IS_GOOD, SAID_GOOD))
_words = np.random.default_rng(0).integers(6, size=(ROWS, 10))
TEXTS = [" ".join(f"{label}{word}" for word in words) for label, words in zip(LABELS, _words, strict=True)]
