"""CPU time and peak memory of an audit of long texts, up to 1,000 of 50 KB, start-up included."""

import csv
import re
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.command_scaling import cost
from benchmarks.support.data import data_path
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.io.tables import read_table
from hf_lld.reproduce.runs import Run

ENCODERS = ["none", "auto"]
# The largest has ten times the text of the others: in more rows than one, and in longer rows than the other.
SHAPES = [(100, 50), (1_000, 5), (1_000, 50)]
PLANS = [plan for rows, kilobytes in SHAPES for plan in grid(encoder=ENCODERS, rows=[rows], kilobytes=[kilobytes])]
CLASSES = 4
WRONG_SHARE = 0.1
# Every tenth text is a near-copy of the one before, so that the check for those has pairs to measure.
COPY_EVERY = 10


def write_texts(path: Path, rows: int, characters: int) -> None:
    """Each class draws its sentences from Wikipedia articles of its own."""
    generator = np.random.default_rng(0)
    articles = read_table(data_path("wikipedia/articles.jsonl.gz")).columns["text"]
    pools = [re.split(r"(?<=\.)\s+", " ".join(articles[label::CLASSES])) for label in range(CLASSES)]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for row in range(rows):
            if row % COPY_EVERY != 1:
                truth = generator.integers(CLASSES)
                drawn = generator.integers(len(pools[truth]), size=characters // 40)
                body = " ".join(pools[truth][at] for at in drawn)
            label = generator.integers(CLASSES) if generator.random() < WRONG_SHARE else truth
            writer.writerow([f"{'Again: ' if row % COPY_EVERY == 1 else ''}{body}"[:characters], label])


def run(encoder: str, rows: int, kilobytes: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        write_texts(Path(folder, "rows.csv"), rows, 1_000 * kilobytes)
        return cost(f"audit rows.csv --encoder {encoder} --output-dir audit", folder)


def cost_table(runs: list[Run]) -> str:
    cells = {f"`--encoder {name}`": single("{seconds:.0f} s, {peak_gb:.2f} GB", encoder=name) for name in ENCODERS}
    return table(runs, {"Texts": "{rows:,} of {kilobytes} KB"}, cells)
