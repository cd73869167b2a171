"""CPU time and peak memory of the audit, given embeddings, beside cleanlab with its default cross-validation."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from audit_data import RESULTS, clean_set, data_folder
from cleanlab.filter import find_label_issues
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from hf_lld.audit.auditing import audit_labels
from hf_lld.audit.defaults import DEFAULT_ENCODER
from hf_lld.features.encoder import embed_texts
from hf_lld.io.storage import write_json
from hf_lld.labels.noise import flip_labels, symmetric_transition


def cpu_seconds(job):
    started = time.process_time()
    job()
    return round(time.process_time() - started, 2)


def against_cleanlab(folder, name):
    texts, truth = clean_set(folder, name)
    vectors = embed_texts(texts, DEFAULT_ENCODER)
    labels = flip_labels(truth, symmetric_transition(0.2, truth.max() + 1))

    def cleanlab():
        probabilities = cross_val_predict(LogisticRegression(), vectors, labels, cv=5, method="predict_proba")
        find_label_issues(labels, probabilities, n_jobs=1)

    jobs = {
        "audit": lambda: audit_labels(embeddings=vectors, labels=labels).summary,
        "cleanlab": cleanlab,
        "audit_with_texts": lambda: audit_labels(texts, labels, embeddings=vectors).summary,
    }
    rounds = [{job: cpu_seconds(run) for job, run in jobs.items()} for _ in range(3)]
    return {"dataset": name, "rows": len(texts), **{job: min(times[job] for times in rounds) for job in jobs}}


def at_scale(rows, classes, with_texts):
    """Made-up rows: 384-wide vectors around a centre for each class, and 20 words with Zipf frequencies."""
    generator = np.random.default_rng(0)
    truth = generator.integers(classes, size=rows)
    vectors = generator.standard_normal((rows, 384), dtype=np.float32)
    vectors[np.arange(rows), truth] += 3
    texts = None
    if with_texts:
        words = generator.zipf(1.2, (rows, 20)) % 100_000
        words[:, :2] += 100 * truth[:, None]
        texts = [" ".join(map(str, text.tolist())) for text in words]
    labels = flip_labels(truth, symmetric_transition(0.2, classes))
    seconds = cpu_seconds(lambda: audit_labels(texts, labels, embeddings=vectors).summary)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    return {"rows": rows, "classes": classes, "texts": with_texts, "seconds": seconds, "peak_gb": round(peak, 2)}


if __name__ == "__main__":
    folder = data_folder(__doc__)
    results = {"against_cleanlab": [against_cleanlab(folder, name) for name in ("cr", "mr", "subj", "banking77")]}
    sizes = [
        (100_000, 10, False),
        (1_000_000, 10, False),
        (100_000, 150, False),
        (100_000, 10, True),
        (1_000_000, 10, True),
    ]
    # A process for each, so that each peak is its own.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results["at_scale"] = [pool.submit(at_scale, *size).result() for size in sizes]
    write_json(RESULTS / "audit_speed.json", results)
    print(*results["against_cleanlab"], *results["at_scale"], sep="\n")
