"""CPU time of the insertion pipeline, for a TOEFL question and for long passages."""

from transformers import pipeline

from benchmarks.support.insertion import benchmark_questions, toefl_questions
from benchmarks.support.measuring import cpu_seconds
from benchmarks.support.runner import grid
from benchmarks.support.tables import single, table
from hf_lld.insertion.questions import parse_question
from hf_lld.insertion.registration import InsertGNNForSentenceInsertion
from hf_lld.insertion.sentences import split_sentences
from hf_lld.reproduce.runs import Run

PLANS = grid(slots=[4, 8, 36, 71])


def run(slots: int) -> Run:
    insert = pipeline("sentence-insertion", InsertGNNForSentenceInsertion.from_pretrained("fast"), device="cpu")
    questions, prose = toefl_questions()[::13], benchmark_questions()["validation"]
    if slots > 4:
        sentences = split_sentences(" ".join(part for question in prose[:40] for part in question.parts))
        questions = [parse_question(" ".join(sentences[: slots - 1]), prose[0].sentence)]
    insert(prose[0])
    return {"seconds": cpu_seconds(lambda: insert(questions)) / len(questions)}


def speed_table(runs: list[Run]) -> str:
    return table(runs, {"Slots": "{slots}"}, {"Seconds": single("{seconds:.2f}")})
