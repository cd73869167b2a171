"""The data of the audit benchmarks. `--data` is a folder with `corpora/`, `banking77/` and `noisy/`."""

import argparse
import logging
import os
from pathlib import Path

import numpy as np

from hf_lld.corpora.loading import load_dataset
from hf_lld.labels.classes import label_ids, label_names
from hf_lld.labels.reading import read_rows
from hf_lld.reproduce.summaries import grouped, mean_and_spread

RESULTS = Path(__file__).parent / "results"
REAL_SETS = ("trec", "yoruba", "agnews")


def data_folder(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help=__doc__)
    folder = parser.parse_args().data
    os.environ.setdefault("HF_LLD_DATA_DIR", str(folder / "corpora"))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_lld.reproduce").setLevel(logging.INFO)
    return folder


def clean_set(folder, name):
    """All texts of MR, CR or Subj, or Banking77's training texts, and their published labels."""
    if name == "banking77":
        rows = read_rows(folder / "banking77" / "train.csv")
        return rows.texts, label_ids(rows.labels, label_names(rows.labels))
    splits = load_dataset(name).values()
    return [text for split in splits for text in split["text"][:]], np.concatenate(
        [split["label"][:] for split in splits]
    )


def real_set(folder, name, split="train"):
    """Texts, their given labels, and the right ones."""
    rows = read_rows(folder / "noisy" / name / f"{split}.csv")
    names = label_names(read_rows(folder / "noisy" / name / "train.csv", label_column="gold").labels)
    return rows.texts, label_ids(rows.labels, names), label_ids(rows.table.columns["gold"], names)


def print_table(runs, keys, columns):
    """A Markdown row for each combination of `keys`. `columns` maps a result's name to (digits, scale)."""
    print("\n| " + " | ".join([*keys, "runs", *columns]) + " |")
    for values, group in grouped(runs, *keys).items():
        cells = [
            mean_and_spread([scale * run[name] for run in group if name in run], f".{digits}f")
            for name, (digits, scale) in columns.items()
        ]
        print("| " + " | ".join([*map(str, values), str(len(group)), *cells]) + " |")
