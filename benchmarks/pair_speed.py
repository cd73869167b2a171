"""CPU time of the model that reads pairs of texts, and how far bfloat16 moves its vectors."""

import os
import tempfile
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.support.data import data_path
from benchmarks.support.measuring import cpu_seconds, hardware
from benchmarks.support.rounding import ensure_bfloat16
from benchmarks.support.tables import processor, single, table
from hf_lld.audit.options import PAIR_ENCODER
from hf_lld.features.instructed import decoder_states
from hf_lld.precision import SWITCH
from hf_lld.reproduce.runs import Run

PLANS = [{"pairs": 300, "hardware": hardware()}]
QUESTION = "Does the first text entail the second?"


def timed_states(pairs: pd.DataFrame, *, in_float32: bool) -> tuple[float, np.ndarray]:
    """Read the pairs with an empty cache. The time includes loading the model."""
    _, _, reader = PAIR_ENCODER.partition("+")
    texts = {"First text": list(pairs.text), "Second text": list(pairs.text_pair)}
    states = []
    with (
        tempfile.TemporaryDirectory() as cache,
        mock.patch.dict(os.environ, {"HF_LLD_CACHE": cache, SWITCH: "1" if in_float32 else "0"}),
    ):
        seconds = cpu_seconds(lambda: states.append(decoder_states(texts, QUESTION, reader, "cpu")))
    return seconds, states[0].astype(float)


def run(pairs: int) -> Run:
    rows = pd.read_csv(data_path("annotators/rte-crowd/pairs.csv")).sample(pairs, random_state=0)
    # The first call also pays for the imports.
    timed_states(rows[:2], in_float32=False)
    seconds, _ = timed_states(rows, in_float32=False)
    exact_seconds, exact = timed_states(rows, in_float32=True)
    ensure_bfloat16()
    _, rounded = timed_states(rows, in_float32=False)
    rounded -= rounded.mean(axis=0)
    exact -= exact.mean(axis=0)
    cosines = (rounded * exact).sum(axis=1) / np.linalg.norm(rounded, axis=1) / np.linalg.norm(exact, axis=1)
    return {"seconds": seconds, "exact_seconds": exact_seconds, "cosine": cosines.mean()}


def speed_table(runs: list[Run]) -> str:
    cells = {
        "By default": single("{seconds:.0f} s"),
        "In float32": single("{exact_seconds:.0f} s"),
        "Cosine of the centred vectors in bfloat16 and in float32": single("{cosine:.4f}"),
    }
    return table(runs, {"Processor": processor, "Pairs": "{pairs:,}"}, cells)
