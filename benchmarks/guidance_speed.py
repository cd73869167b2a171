"""What the LLD term adds to a training step, and what fitting it costs. One thread, CPU time."""

import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

import torch

from hf_lld.classification.fine_tuning import build_trainer
from hf_lld.classification.recipe import Recipe
from hf_lld.corpora.loading import load_dataset
from hf_lld.io.storage import write_json
from hf_lld.reproduce.noisy_labels import trial_from
from hf_lld.trainers.consensus_config import method_settings

RESULTS = Path(__file__).parent / "results" / "guidance_speed.json"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def lld_trainer(corpus, model, folder):
    return build_trainer(Recipe(model, "lld"), trial_from(load_dataset(corpus)).rows, folder)


def step_overhead(corpus, model, steps, folder):
    """Time whole steps on the same batches, with and without the term, in alternating order."""
    trainer = lld_trainer(corpus, model, folder)
    trainer._ensure_fitted()
    optimizer = trainer.create_optimizer()
    trainer.current_gradient_accumulation_steps = 1
    seconds = {0.0: [], 1.0: []}
    for step, batch in zip(range(steps + 2), trainer.get_train_dataloader(), strict=False):
        for weight in sorted(seconds, reverse=bool(step % 2)):
            trainer.args.guidance_weight = weight
            # Or the trainer would fit again, as it does after any change of settings.
            trainer._fitted_with = method_settings(trainer.args)
            started = time.process_time()
            trainer.training_step(trainer.model, dict(batch))
            optimizer.step()
            optimizer.zero_grad()
            seconds[weight].append(time.process_time() - started)
    plain, guided = (times[2:] for times in seconds.values())
    added = [100 * (with_term / without - 1) for with_term, without in zip(guided, plain, strict=True)]
    return {
        "corpus": corpus,
        "model": model,
        "batch_size": trainer.args.train_batch_size,
        "steps": len(plain),
        "plain_ms": round(1000 * statistics.mean(plain), 1),
        "guided_ms": round(1000 * statistics.mean(guided), 1),
        "added_percent": round(100 * (sum(guided) / sum(plain) - 1), 1),
        "standard_error": round(statistics.stdev(added) / len(added) ** 0.5, 1),
    }


def fitting_cost(folder):
    """All that the trainer does before its first step: reading the tokenized rows, and eqs. 1 and 2."""
    trainer = lld_trainer("sst1", MINILM, folder)
    started = time.process_time()
    trainer._ensure_fitted()
    seconds = time.process_time() - started
    # Tracing slows the fit down, so memory gets a second one.
    trainer._fitted_on = None
    tracemalloc.start()
    trainer._ensure_fitted()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"rows": len(trainer.train_dataset), "seconds": round(seconds, 2), "peak_mb": round(peak / 1e6)}


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        cases = [("mr", MINILM, 30), ("sst1", MINILM, 40), ("mr", "textcnn", 150), ("sst1", "textcnn", 150)]
        results = {"steps": [step_overhead(*case, folder) for case in cases], "fitting": fitting_cost(folder)}
    write_json(RESULTS, results)
    print(*results["steps"], results["fitting"], sep="\n")
