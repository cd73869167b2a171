"""The checks take their texts in batches of characters, which changes their memory and not their results."""

import tracemalloc

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.audit.checks.duplicates import duplicate_groups
from hf_lld.audit.checks.outliers import find_outliers
from hf_lld.features import batching
from hf_lld.features.batching import CHARACTERS_AT_ONCE, batches_of_texts


def texts_with_copies(rows, words):
    generator = np.random.default_rng(0)
    letters = generator.choice(list("abcdefghijklmnopqrstuvwxyz"), size=(rows, words, 5))
    texts = [" ".join(map("".join, row)) for row in letters.tolist()]
    return [*texts, *(f"Again: {text}" for text in texts[:5])]


def checks(texts):
    return duplicate_groups([texts]).tolist(), find_outliers([texts], None, np.arange(len(texts))).scores.tolist()


@given(st.lists(st.integers(0, 2 * CHARACTERS_AT_ONCE), max_size=12))
def test_batches_have_each_text_once_and_stay_within_their_size(lengths):
    batches = [lengths[batch] for batch in batches_of_texts(lengths)]
    assert [length for batch in batches for length in batch] == lengths
    assert all(len(batch) == 1 or 0 <= sum(batch) <= CHARACTERS_AT_ONCE for batch in batches)
    assert [] not in batches


def test_the_size_of_a_batch_changes_no_result(monkeypatch):
    texts = texts_with_copies(60, 30)
    whole = checks(texts)
    assert whole[0] == [*range(60), *range(5)]
    monkeypatch.setattr(batching, "CHARACTERS_AT_ONCE", 500)
    assert checks(texts) == whole


def test_memory_follows_the_batch_and_not_the_number_of_long_texts(monkeypatch):
    def peak(texts):
        tracemalloc.start()
        checks(texts)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    monkeypatch.setattr(batching, "CHARACTERS_AT_ONCE", 50_000)
    few = texts_with_copies(50, 1_000)
    many = texts_with_copies(200, 1_000)
    added_characters = sum(map(len, many)) - sum(map(len, few))
    assert peak(many) - peak(few) < 5 * added_characters
