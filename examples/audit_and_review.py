"""Audit the sample, then let 40 checked rows measure its error rate."""

import csv
import random
from importlib.resources import files

from hf_lld import audit_labels

with (files("hf_lld.data") / "sample" / "train.csv").open(encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
texts, labels = [row["text"] for row in rows], [row["label"] for row in rows]

audit = audit_labels(texts, labels)
print(audit)
issues = audit.issues()
for text, label, suggestion in list(zip(issues["text"], issues["label"], issues["suggested_label"], strict=True))[:3]:
    print(f"{label} -> {suggestion}: {text}")

# The sample knows its right labels. With your own data, review rows in report.html and pass the exported file.
reviewed = {row: rows[row]["gold"] for row in random.Random(0).sample(range(len(rows)), 40)}
print(audit_labels(texts, labels, reviewed=reviewed))
