"""What each stage and each kind of evidence adds, and how the baselines do, on the held-out prose questions."""

import dataclasses

import numpy as np
from insertion_questions import RESULTS, benchmark_questions, data_folder
from insertion_statistics import marks

from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.registration import InsertGNNConfig, InsertionProcessor
from hf_lld.insertion.schedule import PAPER_SCHEDULE, Schedule
from hf_lld.insertion.scoring import log_loss, slot_logits
from hf_lld.io.storage import write_json
from hf_lld.reproduce.baselines.catalogue import make_baseline

SEEDS = (0, 1, 2)
NETWORKS = {
    "direct path, probabilities only": InsertGNNConfig(stages=[], state_size=0),
    "direct path": InsertGNNConfig(stages=[]),
    "direct path, global": InsertGNNConfig(stages=["global"]),
    "direct path, global, local": InsertGNNConfig(stages=["global", "local"]),
    "whole": InsertGNNConfig(),
    "whole, without hidden states": InsertGNNConfig(state_size=0),
    "whole, without the language model": InsertGNNConfig(language_model=None),
    "paper": InsertGNNConfig.from_preset("paper", encoder=InsertGNNConfig.encoder),
}
BASELINE_SEEDS = {"language-model": (0,), "pav": (0,), "ssv": (0,), "msv": (0,), "topological": SEEDS}


def main() -> None:
    questions = benchmark_questions(data_folder(__doc__))
    processor = InsertionProcessor(InsertGNNConfig())
    train, validation, test = (processor(questions[split]) for split in ("train", "validation", "test"))
    answers = [row["labels"] for row in test]
    results = {}
    for name, seeds in BASELINE_SEEDS.items():
        fitted = [make_baseline(name, seed=seed).fit(questions["train"], questions["validation"]) for seed in seeds]
        results[name] = {"accuracy": [marks(one.scores(questions["test"]), questions["test"]).mean() for one in fitted]}
    for name, config in NETWORKS.items():
        schedule, seeds = (PAPER_SCHEDULE, [PAPER_SCHEDULE.seed]) if name == "paper" else (Schedule(), SEEDS)
        schedules = [dataclasses.replace(schedule, seed=seed) for seed in seeds]
        runs = [slot_logits(fit_network(sized_for(config, train), train, validation, s)[0], test) for s in schedules]
        results[name] = {
            "accuracy": [marks(logits, questions["test"]).mean() for logits in runs],
            "log_loss": [log_loss(logits, answers) for logits in runs],
        }
        print(name, results[name], flush=True)

    # The first five columns of the evidence are the sentence, then the following tokens in bands.
    shorter = {
        lookahead: marks([np.sum(row["evidence"][:, :end], axis=1) for row in validation], questions["validation"])
        for end, lookahead in enumerate((0, 1, 3, 8, 16), start=1)
    }
    report = {
        "questions": {split: len(rows) for split, rows in questions.items()},
        "test": results,
        "validation_accuracy_of_language_model_by_lookahead": {key: value.mean() for key, value in shorter.items()},
    }
    write_json(RESULTS / "insertion_ablation.json", report)


if __name__ == "__main__":
    main()
