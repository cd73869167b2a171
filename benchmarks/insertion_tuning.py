"""Compare settings of the graph networks on the validation questions. The lowest log loss is the default."""

from insertion_questions import RESULTS, benchmark_questions, data_folder

from hf_lld.insertion.fitting import fit_network, sized_for
from hf_lld.insertion.registration import InsertGNNConfig, InsertionProcessor
from hf_lld.insertion.schedule import Schedule
from hf_lld.insertion.scoring import log_loss, measure_accuracy, slot_logits
from hf_lld.io.storage import write_json

# Dropout, learning rate and weight decay.
GRID = [
    (0.2, 0.004, 0.001),
    (0.2, 0.001, 0.0),
    (0.5, 0.001, 0.0),
    (0.2, 0.0003, 0.0),
    (0.5, 0.003, 0.0001),
    (0.2, 0.001, 0.0005),
]


def main() -> None:
    questions = benchmark_questions(data_folder(__doc__))
    processor = InsertionProcessor(InsertGNNConfig())
    train, validation = processor(questions["train"]), processor(questions["validation"])
    answers = [row["labels"] for row in validation]
    runs = []
    for dropout, learning_rate, weight_decay in GRID:
        schedule = Schedule(learning_rate=learning_rate, weight_decay=weight_decay)
        model, losses = fit_network(sized_for(InsertGNNConfig(dropout=dropout), train), train, validation, schedule)
        logits = slot_logits(model, validation)
        run = {"dropout": dropout, "learning_rate": learning_rate, "weight_decay": weight_decay}
        run |= {"train_loss": losses[-1], "log_loss": log_loss(logits, answers)}
        runs.append({**run, "accuracy": measure_accuracy(logits, answers)["accuracy"]})
        print(runs[-1], flush=True)
    write_json(RESULTS / "insertion_tuning.json", {"validation_questions": len(validation), "runs": runs})


if __name__ == "__main__":
    main()
