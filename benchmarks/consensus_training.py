"""ConsensusTrainer beside plain early-stopped fine-tuning of the same model. About nine hours on one CPU core."""

import itertools

from audit_data import RESULTS, data_folder, print_table

from hf_lld.classification.recipe import DEFAULT_MODEL
from hf_lld.data.loading import load_dataset
from hf_lld.reproduce.noisy_labels import run_method, trial_from
from hf_lld.reproduce.runs import read_runs, run_missing

FILE = RESULTS / "consensus_training.jsonl"
# 200 to 270 steps on each corpus. All else is the default of `hf-lld train`, for both methods.
EPOCHS = {"cr": 2, "mr": 1, "subj": 1}


def run(dataset, noise_rate, seed, fold, method, **recipe):
    return run_method(trial_from(load_dataset(dataset, noise_rate, seed, fold)), method, seed=seed, **recipe)


def plans():
    for rate, dataset, seed, method in itertools.product((0.4, 0.0), EPOCHS, (1, 2, 3), ("consensus", "plain")):
        where = {"dataset": dataset, "noise_rate": rate, "seed": seed, "fold": seed}
        yield {**where, "method": method, "model": DEFAULT_MODEL, "epochs": EPOCHS[dataset]}


if __name__ == "__main__":
    data_folder(__doc__)
    run_missing(FILE, plans(), run)
    accuracies = dict.fromkeys(("accuracy", "last_accuracy", "audit_stopped_accuracy"), (1, 1))
    print_table(read_runs(FILE), ("dataset", "noise_rate", "method"), accuracies)
