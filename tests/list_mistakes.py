"""Texts whose words give their tags away, and sentences likewise, with some errors that any audit finds."""

import numpy as np

ROWS = 400
TAGS = ["hot", "sour", "sweet"]
TYPES = ["LOC", "PER"]


def tagged_rows(rows=ROWS, seed=0):
    """Texts in the words of `tests.tiny`, and their tags."""
    generator = np.random.default_rng(seed)
    texts, labels = [], []
    for present in generator.random((rows, len(TAGS))) < 0.4:
        own = [4 * tag + 2 * has + word for tag, has in enumerate(present) for word in range(2)]
        texts.append(" ".join(f"w{word}" for word in generator.permutation([*own, *generator.integers(20, 60, 3)])))
        labels.append([TAGS[tag] for tag in np.flatnonzero(present)])
    return texts, labels


def entity_rows(rows=ROWS, seed=0):
    """Sentences with one or two entities, whose words belong to their type, and their IOB2 tags."""
    generator = np.random.default_rng(seed)
    sentences, labels = [], []
    for _ in range(rows):
        words, tags = [], []
        for kind in generator.integers(len(TYPES), size=generator.integers(1, 3)):
            common, length = generator.integers(20, 60, generator.integers(1, 4)), generator.integers(1, 3)
            words += [*common, *(10 * kind + 5 * place + generator.integers(5) for place in range(length))]
            tags += ["O"] * len(common) + [f"{prefix}-{TYPES[kind]}" for prefix in "BI"[:length]]
        sentences.append([f"w{word}" for word in [*words, *generator.integers(20, 60, 2)]])
        labels.append([*tags, "O", "O"])
    return sentences, labels


TEXTS, TRUE_TAGS = tagged_rows()
MISSING = [row for row in range(0, ROWS, 7) if TRUE_TAGS[row]]
STRAY = [row for row in range(3, ROWS, 14) if "sweet" not in TRUE_TAGS[row]]
NOISY_TAGS = [tags[row in MISSING :] + ["sweet"] * (row in STRAY) for row, tags in enumerate(TRUE_TAGS)]

SENTENCES, TRUE_ENTITIES = entity_rows()
UNTAGGED = list(range(0, ROWS, 9))
NOISY_ENTITIES = [["O"] * len(tags) if row in UNTAGGED else tags for row, tags in enumerate(TRUE_ENTITIES)]
