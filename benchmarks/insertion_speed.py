"""Each shipped insertion model's memory, and its CPU time for a question, beside format 1, and for long documents."""

from statistics import mean

from transformers import Pipeline, pipeline

from benchmarks.support.insertion import held_out_questions, toefl_questions
from benchmarks.support.insertion_texts import long_text
from benchmarks.support.measuring import cpu_seconds, peak_bytes
from benchmarks.support.runner import grid
from benchmarks.support.tables import markdown
from hf_lld.insertion.network.configuration_insertgnn import SHIPPED_PRESETS
from hf_lld.insertion.registration import InsertGNNConfig, InsertGNNForSentenceInsertion
from hf_lld.insertion.text.questions import read_document
from hf_lld.reproduce.runs import Run

QUESTIONS, DOCUMENTS = 24, 1
PLANS = grid(model=SHIPPED_PRESETS)
FRESH_PROCESS = True


def seconds(insert: Pipeline, **question: str) -> float:
    return cpu_seconds(lambda: insert(**question))


def warmed_up(network: InsertGNNForSentenceInsertion) -> Pipeline:
    insert = pipeline("sentence-insertion", network, device="cpu")
    insert(held_out_questions()[-2:])
    return insert


def run(model: str) -> Run:
    insert = warmed_up(InsertGNNForSentenceInsertion.from_pretrained(model))
    memory = peak_bytes()  # before the second pipeline adds its own
    # The weights do not affect the time.
    format_1 = warmed_up(InsertGNNForSentenceInsertion(InsertGNNConfig(format_version=1)))
    pipelines = {"Held-out question": insert, "The same, with a model of format 1": format_1}
    times = {name: [] for name in (*pipelines, "TOEFL question")}
    # In turns, so that other work on the machine slows them alike.
    for question in held_out_questions()[:QUESTIONS]:
        for name, one in pipelines.items():
            times[name].append(seconds(one, context=question.context, sentence=question.sentence))
    for number in range(DOCUMENTS):
        for question in toefl_questions()[number::16]:
            times["TOEFL question"].append(seconds(insert, context=question.context, sentence=question.sentence))
        for words in (5_000, 50_000):
            text = long_text("test", words, number)
            sentence = list(read_document(text).sentences().values())[100]
            taken = seconds(insert, document=text.replace(sentence, ""), sentence=sentence)
            times.setdefault(f"Document of {words:,} words", []).append(taken)
    return {"seconds": {name: round(mean(values), 3) for name, values in times.items()}, "peak_bytes": memory}


def speed_table(runs: list[Run]) -> str:
    rows = [[name, *(f"{run['seconds'][name]:.2f}" for run in runs)] for name in runs[0]["seconds"]]
    memory = ["Peak memory, GB", *(f"{run['peak_bytes'] / 1e9:.1f}" for run in runs)]
    return markdown(["CPU seconds", *(f"`{run['model']}`" for run in runs)], [*rows, memory])
