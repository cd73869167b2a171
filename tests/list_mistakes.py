"""Texts whose words give their tags away, and sentences likewise, with some errors that any audit finds."""

import numpy as np
from datasets import Dataset
from transformers import BertForTokenClassification, BertTokenizer, DataCollatorForTokenClassification

from tests.tiny import tiny_bert, tiny_tokenizer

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

# In the order of transformers' own script, which is not the audit's.
OUTPUTS = ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]


def tag_model(**config):
    config = {"problem_type": "multi_label_classification", "id2label": dict(enumerate(TAGS)), **config}
    return tiny_bert(len(TAGS), **config)


def tag_dataset(labels=NOISY_TAGS):
    texts = TEXTS[: len(labels)]
    ones = [[float(tag in tags) for tag in TAGS] for tags in labels]
    return Dataset.from_dict({"text": texts, **tiny_tokenizer()(texts), "labels": ones})


def entity_model(outputs=OUTPUTS, **config):
    return tiny_bert(
        len(outputs), **{"head": BertForTokenClassification, "id2label": dict(enumerate(outputs)), **config}
    )


def subword_tokenizer():
    """It cuts each word after its first digit."""
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *(f"{start}{n}" for start in ("w", "##") for n in range(10)),
    ]
    return BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)}, model_max_length=32)


def entity_dataset(labels=NOISY_ENTITIES, later=lambda tag: None, outputs=OUTPUTS, sentences=SENTENCES, **options):
    """As transformers' script aligns the tags. `later` gives the tag of a word's later subwords."""
    sentences = sentences[: len(labels)]
    encoded, rows = subword_tokenizer()(sentences, is_split_into_words=True, truncation=True, **options), []
    for row, tags in enumerate(labels):
        words = encoded.word_ids(row)
        pairs = zip([None, *words], words, strict=False)
        names = [
            None if word is None else later(tags[word]) if word == before else tags[word] for before, word in pairs
        ]
        rows.append([-100 if name is None else outputs.index(name) for name in names])
    return Dataset.from_dict({"tokens": sentences, **encoded, "labels": rows})


def entity_parts(dataset=None, **parts):
    """What a trainer takes."""
    tokenizer = subword_tokenizer()
    collator = DataCollatorForTokenClassification(tokenizer)
    data = {"train_dataset": dataset or entity_dataset(), "processing_class": tokenizer, "data_collator": collator}
    return {"model": entity_model(), **data, **parts}
