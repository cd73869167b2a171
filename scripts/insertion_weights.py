"""Train the shipped insertion models, and write their weights and cards.

Seed 0 is shipped, whatever the others score. The larger models start from the shipped `fast`, so ship that one first.
The shipped models were trained and scored with `HF_LLD_FULL_PRECISION=1`.

Run: BENCHMARK_DATA=DIR python -m scripts.insertion_weights [PRESET...]
"""

import sys
from pathlib import Path

from benchmarks.insertion_accuracy import QUESTIONS
from benchmarks.support.insertion import SIZES, learning_features, learning_questions, preset_features, trained
from hf_lld.insertion.jobs.scoring import calibrate_fit, with_foreign_sentences
from hf_lld.insertion.jobs.training import evaluate_network
from hf_lld.insertion.network.model_card import weights_digest
from hf_lld.insertion.network.modeling_insertgnn import SHIPPED_MODELS
from hf_lld.io.storage import write_text

CARD = Path(__file__).parents[1] / "model_cards" / "insertgnn.md"
DATA = (
    "{train:,} questions made by taking a sentence out of a paragraph, one in six of them at a break between two: four "
    "fifths from English Wikipedia (CC BY-SA 3.0, Wikipedia contributors) and a fifth from arXiv abstracts (CC0). "
    "Training, validation and held-out questions come from different documents. The TOEFL questions (by ETS, "
    "collected by Wu and Bai) were not trained on, but scores on them chose the language models and the look-ahead."
)
TRANSFER = (
    " The network was trained with `HuggingFaceTB/SmolLM2-135M`, and then moved to this language model and fine-tuned "
    "on {train:,} further questions."
)
NOTES = {
    "accurate": (
        "Those are for `fast`, the default. `accurate` is that network, fine-tuned with `HuggingFaceTB/SmolLM2-360M`:"
    ),
    "large": "`large` is fine-tuned with `HuggingFaceTB/SmolLM2-1.7B-Instruct`, which validation prose alone chose:",
}


def ship(preset: str) -> None:
    model, (_, rows), (train, validation) = trained(preset, 0), learning_features(preset), learning_questions(preset)
    foreign = with_foreign_sentences(validation[: len(validation) // 3], train)
    calibrate_fit(model, rows, preset_features(preset, foreign))
    results = [evaluate_network(model, rows, "Validation prose")]
    for name, questions in QUESTIONS.items():
        results.append(evaluate_network(model, preset_features(preset, questions()), name))
    data = DATA.format(**SIZES["fast"]) + ("" if preset == "fast" else TRANSFER.format(**SIZES[preset]))
    model.config.training_report = {"data": data, "results": results, "weights": weights_digest(model)}
    folder = SHIPPED_MODELS / preset
    model.save_pretrained(folder)
    # Inside the package, the classes need no copy of their source.
    for source in folder.glob("*.py"):
        source.unlink()
    del model.config.auto_map
    model.config.to_json_file(folder / "config.json")


def write_project_card() -> None:
    """The default model's card, with the other models' results beside its own."""
    cards = {name: (SHIPPED_MODELS / name / "README.md").read_text("utf-8") for name in SIZES}
    tables = {name: card.partition("## Results\n\n")[2].partition("## Settings")[0] for name, card in cards.items()}
    others = "".join(f"{note}\n\n{tables[name]}" for name, note in NOTES.items())
    text = cards["fast"].replace("## Settings", f"{others}## Settings").replace("FOLDER_OR_REPOSITORY", "fast")
    write_text(CARD, "\n\n".join(section for section in text.split("\n\n") if not section.startswith("<!--")))


if __name__ == "__main__":
    for preset in sys.argv[1:] or SIZES:
        ship(preset)
    write_project_card()
