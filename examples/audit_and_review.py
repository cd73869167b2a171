"""Audit the sample, then let the first 60 rows of its review queue measure its error rate."""

import csv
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
audit.save("out/sample-audit")
with open("out/sample-audit/queue.csv", encoding="utf-8-sig") as file:
    queue = [int(line["row"]) for line in csv.DictReader(file)]
print(audit_labels(texts, labels, reviewed={row: rows[row]["gold"] for row in queue[:60]}))
