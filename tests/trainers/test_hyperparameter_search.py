"""`hyperparameter_search`, with a stand-in for Optuna that treats the trainer as transformers' own backend does."""

import pytest
from transformers.hyperparameter_search import OptunaBackend

from hf_lld import ConsensusTrainer
from tests.tiny import noisy_dataset, tiny_bert


@pytest.fixture(autouse=True)
def two_trials(monkeypatch):
    """Have a search return each trial's metrics and objective."""

    def run(_, trainer, *settings, **options):
        trials = []
        for _ in range(2):
            trainer.train()
            metrics = trainer.evaluate()
            trials.append((metrics, trainer.compute_objective(metrics)))
            trainer.model = trainer.model_wrapped = None
        return trials

    monkeypatch.setattr(OptunaBackend, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr(OptunaBackend, "run", run)


def search(build, trainer_class=ConsensusTrainer, rows=None, **options):
    parts = {"train_dataset": rows or noisy_dataset(400), "eval_dataset": noisy_dataset(61)}
    trainer = build(trainer_class, model_init=lambda: tiny_bert(), **parts)
    return trainer.hyperparameter_search(backend="optuna", **options)


def test_the_default_objective_is_the_loss_as_under_the_stock_trainer(build):
    for metrics, objective in search(build):
        assert "eval_audited_accuracy" in metrics
        assert objective == metrics["eval_loss"]


def test_an_objective_of_ones_own_sees_the_audited_scores(build):
    for metrics, objective in search(build, compute_objective=lambda metrics: metrics["eval_audited_accuracy"]):
        assert objective == metrics["eval_audited_accuracy"]


def test_rows_are_read_again_after_a_trial_has_freed_the_model(build, trainer_class):
    (_, first), (_, second) = search(build, trainer_class, rows=noisy_dataset(400).to_list())
    assert second == pytest.approx(first)
