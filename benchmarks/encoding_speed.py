"""From a file to ranked errors on a CPU, start-up included, beside stock sentence-transformers with cleanlab."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.support.data import TITLES, real_set
from benchmarks.support.measuring import hardware
from benchmarks.support.tables import processor, single, table
from hf_lld.audit.options import DEFAULT_ENCODER
from hf_lld.io.table_writing import write_table
from hf_lld.reproduce.runs import Run

SIZES = [("trec", 500), ("trec", 4_791), ("agnews", 5_000), ("imdb-rules", 300)]
PLANS = [{"dataset": dataset, "rows": rows, "hardware": hardware()} for dataset, rows in SIZES]

STOCK = f"""
import pandas
from cleanlab.filter import find_label_issues
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

rows = pandas.read_csv("rows.csv")
vectors = SentenceTransformer("{DEFAULT_ENCODER}").encode(list(rows.text), prompt="query: ")
probabilities = cross_val_predict(LogisticRegression(), vectors, rows.label, cv=5, method="predict_proba")
find_label_issues(rows.label.to_numpy(), probabilities, return_indices_ranked_by="self_confidence", n_jobs=1)
"""
PROGRAMS = {"stock": ["-c", STOCK], "ours": ["-m", "hf_lld", "audit", "rows.csv", "--output-dir", "audit"]}


def run(dataset: str, rows: int) -> Run:
    """The model is already downloaded, and our cache of vectors is empty."""
    texts, labels, _ = real_set(dataset)
    results = {"words": round(sum(len(text.split()) for text in texts[:rows]) / rows)}
    with tempfile.TemporaryDirectory() as folder:
        write_table(f"{folder}/rows.csv", {"text": texts[:rows], "label": labels[:rows].tolist()})
        environment = {**os.environ, "HF_LLD_CACHE": f"{folder}/cache", "CUDA_VISIBLE_DEVICES": ""}
        for name, arguments in PROGRAMS.items():
            started, before = time.perf_counter(), os.times()
            subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, check=True)
            after = os.times()
            used = after.children_user + after.children_system - before.children_user - before.children_system
            results |= {name: round(used, 1), f"{name}_wall": round(time.perf_counter() - started, 1)}
    return {**results, "speed_up": round(results["stock"] / results["ours"], 2)}


def speed_table(runs: list[Run]) -> str:
    labels = {
        "Processor": processor,
        "Data": lambda run: TITLES[run["dataset"]],
        "Rows": "{rows:,}",
        "Words a text": "{words}",
    }
    templates = {"Stock": "{stock:.0f} s", "`hf-lld audit`": "{ours:.0f} s", "Times as fast": "{speed_up:.1f}"}
    cells = {heading: single(template) for heading, template in templates.items()}
    return table(sorted(runs, key=processor), labels, cells)
