"""CPU time and peak memory of each command at 10,000 and 100,000 rows, and of its start-up alone.

A two-layer BERT stands in for the default model, whose own cost would hide anything of ours that grows too fast.
"""

import csv
import gzip
import json
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.support.data import data_path
from benchmarks.support.measuring import program_cost
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.corpora.loading import load_dataset
from hf_lld.insertion.text.sentences import split_sentences
from hf_lld.reproduce.runs import Run

MODEL = "google/bert_uncased_L-2_H-128_A-2"
# On so few rows, nearly all the time goes into starting.
START_UP_ROWS = 200
SIZES = (START_UP_ROWS, 10_000, 100_000)
TRAIN = f"train rows.csv --model {MODEL} --epochs 1"
COMMANDS = {
    "audit --encoder none": "audit rows.csv --encoder none --output-dir words",
    "clean --encoder none": "clean rows.csv --encoder none --output cleaned.csv",
    "audit": f"audit rows.csv --encoder {MODEL} --output-dir audit",
    "train": f"{TRAIN} --encoder {MODEL} --output-dir consensus",
    "train --method lld": f"{TRAIN} --method lld --output-dir lld",
    "predict": "predict lld rows.csv --output predicted.csv",
    "train-insertion": f"train-insertion prose.csv --encoder {MODEL} --language-model none --epochs 2 --output-dir gnn",
}
PLANS = grid(command=COMMANDS, rows=SIZES)


def write_inputs(folder: Path, rows: int) -> None:
    """SST-2 phrases with 20% flipped, and as many paragraphs of five sentences drawn from Wikipedia."""
    phrases = load_dataset("sst2", noise_rate=0.2)["train"]
    generator = np.random.default_rng(0)
    # There are fewer than 100,000 phrases, so each row joins two of one class.
    texts, labels, truth = (np.array(phrases[name][:], dtype=object) for name in ("text", "label", "clean_label"))
    of_class = [np.flatnonzero(truth == label) for label in (0, 1)]
    firsts = generator.integers(len(texts), size=rows)
    joined = [(f"{texts[row]} {texts[generator.choice(of_class[truth[row]])]}", labels[row]) for row in firsts]
    with gzip.open(data_path("wikipedia/articles.jsonl.gz"), "rt", encoding="utf-8") as lines:
        articles = [json.loads(line)["text"] for line in lines][:300]
    sentences = [sentence for article in articles for sentence in split_sentences(article)]
    prose = [[" ".join(sentences[at] for at in drawn)] for drawn in generator.integers(len(sentences), size=(rows, 5))]
    for name, lines in {"rows.csv": [("text", "label"), *joined], "prose.csv": [("text",), *prose]}.items():
        with (folder / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(lines)


def cost(command: str, folder: str) -> Run:
    return program_cost(["-m", "hf_lld", *command.split()], folder)


def run(command: str, rows: int) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        if command == "predict":
            write_inputs(Path(folder), START_UP_ROWS)
            cost(COMMANDS["train --method lld"], folder)
        write_inputs(Path(folder), rows)
        return cost(COMMANDS[command], folder)


def cost_table(runs: list[Run]) -> str:
    headings = {rows: f"{rows:,} rows" for rows in SIZES} | {START_UP_ROWS: f"Start-up ({START_UP_ROWS} rows)"}
    cells = {heading: single("{seconds:.0f} s, {peak_gb:.2f} GB", rows=rows) for rows, heading in headings.items()}
    return table(runs, {"Command": "`{command}`"}, cells)
