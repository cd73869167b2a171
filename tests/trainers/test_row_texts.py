import numpy as np
import pytest
from datasets import Dataset
from tokenizers import processors

from hf_lld.trainers.batches import decode
from hf_lld.trainers.rows.texts import original_texts, token_columns
from tests.tiny import tiny_tokenizer, topic_texts

FIRST, SECOND = topic_texts(60)[0], topic_texts(60, seed=1)[0]
TEMPLATES = {
    "bert": ("[CLS] $A [SEP]", "[CLS] $A [SEP] $B [SEP]"),
    "roberta": ("[CLS] $A [SEP]", "[CLS] $A [SEP] [SEP] $B [SEP]"),
    "xlnet": ("$A [SEP] [CLS]", "$A [SEP] $B [SEP] [CLS]"),
    "t5": ("$A [SEP]", "$A [SEP] $B [SEP]"),
    "gpt2": ("$A", "$A $B"),
}


def tokenizer_like(family):
    tokenizer, (single, pair) = tiny_tokenizer(), TEMPLATES[family]
    special = [("[CLS]", 2), ("[SEP]", 3)]
    tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(single, pair, special)
    if family in ("t5", "gpt2"):
        tokenizer.sep_token, tokenizer.eos_token = None, "[SEP]"
    return tokenizer


def tokens(tokenizer, *texts, **options):
    return [np.array(row) for row in tokenizer(*texts, **options)["input_ids"]]


@pytest.mark.parametrize("family", ["bert", "roberta", "xlnet", "t5"])
def test_pairs_are_cut_at_the_separator_and_single_texts_are_not(family):
    tokenizer = tokenizer_like(family)
    for texts in ([FIRST], [FIRST, SECOND]):
        columns = token_columns(tokens(tokenizer, *texts), tokenizer)
        assert [decode(rows, tokenizer) for rows in columns.values()] == texts


def test_pairs_are_known_without_a_tokenizer():
    assert list(token_columns(tokens(tiny_tokenizer(), FIRST, SECOND), None)) == ["text", "text_pair"]
    assert list(token_columns(tokens(tiny_tokenizer(), FIRST), None)) == ["text"]


@pytest.mark.parametrize("family", ["bert", "gpt2"])
@pytest.mark.parametrize("names", [["review"], ["question", "review"]])
def test_the_columns_that_the_model_reads_are_found_among_others(family, names):
    tokenizer = tokenizer_like(family)
    columns = {"id": list(map(str, range(60))), "review": [text + "  " for text in SECOND], "question": FIRST}
    token_ids = tokens(tokenizer, *map(columns.get, names), truncation=True, max_length=16)
    paired = len(token_columns(token_ids, tokenizer)) == 2
    found = original_texts(Dataset.from_dict(columns), token_ids, tokenizer, paired)
    assert list(found.items()) == [(name, columns[name]) for name in names]
    assert tokenizer.backend_tokenizer.truncation["max_length"] == 16


@pytest.mark.parametrize("columns", [{"text": FIRST}, {"a": FIRST, "b": SECOND[::-1]}], ids=["half", "other"])
def test_columns_that_are_not_the_whole_input_are_passed_over(columns):
    tokenizer = tiny_tokenizer()
    assert original_texts(Dataset.from_dict(columns), tokens(tokenizer, FIRST, SECOND), tokenizer, paired=True) is None
