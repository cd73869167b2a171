"""Each shipped insertion model's CPU time and memory, in bfloat16 and in float32."""

from transformers import Pipeline, pipeline

from benchmarks.support.insertion import held_out_questions
from benchmarks.support.insertion_texts import long_text
from benchmarks.support.measuring import cpu_seconds, peak_bytes
from benchmarks.support.rounding import use_precision
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.errors import InputError
from hf_lld.insertion.registration import InsertGNNForSentenceInsertion
from hf_lld.insertion.text.questions import read_document
from hf_lld.precision import cpu_has_bfloat16
from hf_lld.reproduce.runs import Run

QUESTIONS = {"fast": 120, "accurate": 32, "large": 16}
DOCUMENT_WORDS = 5000
PLANS = grid(model=QUESTIONS, precision=["bfloat16", "float32"])
FRESH_PROCESS = True


def document_seconds(insert: Pipeline) -> float:
    text = long_text("test", DOCUMENT_WORDS)
    sentence = list(read_document(text).sentences().values())[100]
    return cpu_seconds(lambda: insert(document=text.replace(sentence, ""), sentence=sentence))


def run(model: str, precision: str) -> Run:
    if precision == "bfloat16" and not cpu_has_bfloat16():
        raise InputError("This CPU has no instructions for bfloat16. Add --only precision=float32.")
    use_precision(precision)
    insert = pipeline("sentence-insertion", InsertGNNForSentenceInsertion.from_pretrained(model), device="cpu")
    # The first question loads the language model, and the order model is loaded with it.
    insert(held_out_questions()[-1:])
    questions = held_out_questions()[: QUESTIONS[model]]
    seconds = cpu_seconds(lambda: [insert(question) for question in questions])
    return {
        "question_seconds": round(seconds / len(questions), 3),
        "document_seconds": document_seconds(insert),
        "peak_gigabytes": round(peak_bytes() / 1e9, 2),
    }


def speed_table(runs: list[Run]) -> str:
    cells = {
        "A question with four slots": single("{question_seconds:.2f} s"),
        "A sentence in 5,000 words": single("{document_seconds:.0f} s"),
        "Peak memory": single("{peak_gigabytes:.1f} GB"),
    }
    return table(runs, {"Model": "`{model}`", "Precision": "{precision}"}, cells)
