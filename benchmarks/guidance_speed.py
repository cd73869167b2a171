"""What the LLD term adds to a training step, and what fitting it costs."""

import statistics
import tempfile
import time
import tracemalloc
from dataclasses import replace

from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table, where
from hf_lld.classification.fine_tuning import build_trainer
from hf_lld.classification.recipe import Recipe
from hf_lld.corpora.loading import load_dataset
from hf_lld.reproduce.noisy_labels import rows_of
from hf_lld.reproduce.runs import Run
from hf_lld.trainers.lld_trainer import LLDTrainer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {"mr": "MR", "sst1": "SST phrases"}
STEPS = {MINILM: 40, "textcnn": 150}
PLANS = [*grid(part=["step"], model=STEPS, corpus=CORPORA), *grid(part=["fitting"], model=[MINILM], corpus=["sst1"])]


def run(part: str, model: str, corpus: str) -> Run:
    data, split, _ = rows_of(load_dataset(corpus))
    with tempfile.TemporaryDirectory() as folder:
        trainer = build_trainer(Recipe(model, "lld"), data, split, folder)
        return step_overhead(trainer, STEPS[model]) if part == "step" else fitting_cost(trainer)


def step_overhead(trainer: LLDTrainer, steps: int) -> Run:
    """Time whole steps on the same batches, with and without the term, in alternating order."""
    trainer._ensure_fitted()
    optimizer = trainer.create_optimizer()
    trainer.current_gradient_accumulation_steps = 1
    fit = trainer._fit
    seconds = {None: [], fit.pair_term: []}
    for step, batch in zip(range(steps + 2), trainer.get_train_dataloader(), strict=False):
        for term in list(seconds)[:: -1 if step % 2 else 1]:
            trainer._last_fit = replace(fit, pair_term=term)
            started = time.process_time()
            trainer.training_step(trainer.model, dict(batch))
            optimizer.step()
            optimizer.zero_grad()
            seconds[term].append(time.process_time() - started)
    plain, guided = (times[2:] for times in seconds.values())
    added = [100 * (with_term / without - 1) for with_term, without in zip(guided, plain, strict=True)]
    return {
        "batch_size": trainer.args.train_batch_size,
        "steps": len(plain),
        "plain_ms": round(1000 * statistics.mean(plain), 1),
        "guided_ms": round(1000 * statistics.mean(guided), 1),
        "added_percent": round(100 * (sum(guided) / sum(plain) - 1), 1),
        "standard_error": round(statistics.stdev(added) / len(added) ** 0.5, 1),
    }


def fitting_cost(trainer: LLDTrainer) -> Run:
    """All that the trainer does before its first step: reading the tokenized rows, and eqs. 1 and 2."""
    started = time.process_time()
    trainer._ensure_fitted()
    seconds = time.process_time() - started
    # Tracing slows the fit down, so memory gets a second one.
    trainer._last_fit = None
    tracemalloc.start()
    trainer._ensure_fitted()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"rows": len(trainer.train_dataset), "seconds": round(seconds, 2), "peak_mb": round(peak / 1e6)}


def step_table(runs: list[Run]) -> str:
    labels = {
        "Model": lambda run: "all-MiniLM-L6-v2" if run["model"] == MINILM else "TextCNN",
        "Batch": "{batch_size}",
        "Corpus": lambda run: CORPORA[run["corpus"]],
    }
    cells = {
        "Plain step": single("{plain_ms:,.0f} ms"),
        "The term adds (± standard error)": single("{added_percent}% ± {standard_error}"),
    }
    return table(where(runs, part="step"), labels, cells)
