"""How many right labels the default changes with no outside evidence, on every set that has right labels."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.support.data import INSTRUCTIONS, data_path
from benchmarks.support.runner import grid
from benchmarks.support.tables import mean, table
from hf_lld import audit_labels
from hf_lld.io.tables import read_table

NOISY = ["agnews", "chemprot", "imdb-rules", "mr-one-worker", "semeval-mixtral", "sms", "trec", "yoruba", "youtube"]
JUDGED = ["abuse", "answers", "banking77-gpt", "claims", "fomc", "hate-german", "issue-types", "mr-gpt", "nli"]
JUDGED += ["offence-portuguese", "stance", "stars"]
FILES = {
    **{name: f"clean/{name}.csv" for name in ("phrasebank", "scicite", "senti4sd", "support")},
    "banking77": "banking77/train.csv",
    **{name: f"noisy/{name}/train.csv" for name in NOISY},
    **{name: f"judgements/{name}.csv" for name in JUDGED},
    "rte-crowd": "annotators/rte-crowd/pairs.csv",
    **{name: f"multilabel/{name}/train.jsonl" for name in ("goemotions", "headline-emotions", "nlupp-banking")},
    "wikigold": "tokens/wikigold/train.jsonl",
    "wnut17": "tokens/wnut17/train.conll",
}
ENCODERS = {"auto": "The default", "sentence-transformers/all-MiniLM-L6-v2": "all-MiniLM-L6-v2", None: "None"}
# The limits were chosen on other samples.
PLANS = [
    *grid(dataset=FILES, encoder=ENCODERS, rows=[300, 800], seed=[11, 12]),
    *grid(dataset=FILES, encoder=ENCODERS, rows=[None], seed=[1]),
]


@cache
def rightly_labelled(dataset):
    """The set's texts, with its right labels under `label`."""
    rows = pd.DataFrame(read_table(data_path(FILES[dataset])).columns)
    texts = rows[[name for name in ("text", "text_pair", "tokens") if name in rows]]
    right = next(name for name in ("gold", "label", "labels", rows.columns[-1]) if name in rows)
    return texts.assign(label=rows[right])


def run(dataset, encoder, rows, seed):
    sample = rightly_labelled(dataset).sample(frac=1, random_state=seed)[:rows]
    instructions = INSTRUCTIONS.get(dataset) if encoder == "auto" else None
    audit = audit_labels(sample, "label", encoder=encoder, instructions=instructions)
    return {
        "changed": round(100 * float(np.mean(audit.flagged)), 2),
        "proposed": round(100 * audit.summary["pattern"]["rows"] / len(sample), 2),
        "finding": audit.summary["finding"],
    }


def harm_table(runs):
    cells = {
        "Runs": lambda some: str(len(some)),
        "Right labels changed, %": mean("changed", ".2f"),
        "At worst": lambda some: f"{max(run['changed'] for run in some):.1f}",
        "Runs that propose a pattern": lambda some: str(sum(run["proposed"] > 0 for run in some)),
        "Rows in the largest, %": lambda some: f"{max(run['proposed'] for run in some):.0f}",
    }
    return table(runs, {"Encoder": lambda run: ENCODERS[run["encoder"]]}, cells)
