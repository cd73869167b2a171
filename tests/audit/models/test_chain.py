from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.audit.models.chain import Chains
from hf_lld.audit.models.span_noise import SpanNoise
from hf_lld.labels.kinds import iob

TAGS = 5


@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(0, 99))
def test_sums_and_maxima_equal_those_over_every_sequence(lengths, seed):
    generator, bounds = np.random.default_rng(seed), np.cumsum([0, *lengths])
    potentials, allowed = generator.random((bounds[-1], TAGS)), iob.may_follow(TAGS)
    transitions = allowed * generator.random((TAGS, TAGS))
    tags, pairs, log_total, best = np.zeros_like(potentials), np.zeros((TAGS, TAGS)), 0, []
    for start, stop in pairwise(bounds):
        words, sequences = np.arange(start, stop), list(product(range(TAGS), repeat=stop - start))
        own = np.array([potentials[words, sequence].prod() for sequence in sequences])
        steps = np.array([transitions[(0, *sequence[:-1]), sequence].prod() for sequence in sequences])
        for sequence, share in zip(sequences, own * steps / (own @ steps), strict=True):
            tags[words, sequence] += share
            for pair in pairwise(sequence):
                pairs[pair] += share
        log_total += np.log(own @ steps)
        best += sequences[np.argmax(own * (steps > 0))]

    chains = Chains(np.isin(np.arange(bounds[-1]), bounds))
    found = chains.expected(potentials, transitions)
    assert (found.tags, found.pairs, found.log_total) == (
        pytest.approx(tags),
        pytest.approx(pairs),
        pytest.approx(log_total),
    )
    assert chains.likeliest(potentials).tolist() == best


def test_an_entity_is_missed_once_however_long_it_is():
    is_first, rates = np.array([True, False, False]), np.array([0.3, 0.1, 0.02, 0, 0, 0])
    noise = SpanNoise.of(np.zeros(3, dtype=np.int64), is_first, np.zeros(3, dtype=bool), TAGS)
    assert noise.likelihoods(rates)[noise.situations, [1, 2, 2]].prod() == pytest.approx(0.3 * 0.98**2)
