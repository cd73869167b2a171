"""CPU seconds for a question: the default against separate passes, and what each shortcut saves or costs."""

import copy
import resource
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from insertion_questions import RESULTS, benchmark_questions, data_folder, toefl_questions
from insertion_statistics import marks
from transformers import pipeline

from hf_lld.insertion.cpu_kernels import fast_linear_layers
from hf_lld.insertion.evidence import EVIDENCE_SIZE, summarise
from hf_lld.insertion.language_model import SlotReader
from hf_lld.insertion.questions import Question, parse_question
from hf_lld.insertion.registration import InsertionProcessor
from hf_lld.insertion.scoring import plain_scores, slot_logits
from hf_lld.insertion.sentences import split_sentences
from hf_lld.io.storage import write_json

# Real questions give realistic lengths. Their answers are not used.
EVERY_NTH_TOEFL_QUESTION = 13
INT8_QUESTIONS = 64


def seconds(function: Callable[[Question], Any], question: Question) -> float:
    start = time.process_time()
    function(question)
    return time.process_time() - start


@torch.inference_mode()
def score_filled_passages(reader: SlotReader, question: Question) -> list[float]:
    """The usual way: the likelihood of the whole passage with the sentence in each slot."""
    batches = (reader.tokenizer(question.filled(slot), return_tensors="pt") for slot in range(question.slot_count))
    return [reader.model(**batch, labels=batch["input_ids"], use_cache=False).loss.item() for batch in batches]


def score_with_our_kernels(reader: SlotReader, question: Question) -> list[float]:
    with fast_linear_layers(reader.model.device):
        return score_filled_passages(reader, question)


def summary(reader: SlotReader, read: Callable[..., Any], question: Question) -> np.ndarray:
    readings = [reading for window in reader.windows(question) for reading in read(window)]
    return summarise(readings, not question.parts[0].strip(), not question.parts[-1].strip())


def with_all_logits(reader: SlotReader) -> SlotReader:
    model = copy.copy(reader.model)
    # The reader asks for fewer logits only if the signature offers that.
    model.forward = lambda tokens, **options: reader.model(tokens, **options)
    return SlotReader(model, reader.tokenizer, reader.lookahead)


def with_int8(reader: SlotReader) -> SlotReader:
    with warnings.catch_warnings(action="ignore"):
        weights = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
        return SlotReader(
            torch.ao.quantization.quantize_dynamic(reader.model, weights), reader.tokenizer, reader.lookahead
        )


def int8_accuracy(model: Any, int8: SlotReader, questions: list[Question]) -> dict[str, float]:
    rows = InsertionProcessor(model.config)(questions)
    summaries = [summary(int8, int8.read_packed, question) for question in questions]
    rounded = [
        {**row, "evidence": values[:, :EVIDENCE_SIZE], "states": values[:, EVIDENCE_SIZE:]}
        for row, values in zip(rows, summaries, strict=True)
    ]
    accuracy = {
        name: marks(slot_logits(model, r), questions).mean() for name, r in (("float32", rows), ("int8", rounded))
    }
    return {"questions": len(questions), **accuracy}


def long_passages(insert: Any, questions: list[Question]) -> list[dict[str, float]]:
    sentences = [sentence for question in questions for sentence in split_sentences(" ".join(question.parts))]
    timings = []
    for count in (7, 35, 70):
        question = parse_question(" ".join(sentences[:count]), questions[0].sentence)
        timing = {"slots": question.slot_count, "seconds": seconds(insert, question)}
        timings.append({**timing, "peak_megabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024})
    return timings


def main() -> None:
    data = data_folder(__doc__)
    questions, validation = toefl_questions(data)[::EVERY_NTH_TOEFL_QUESTION], benchmark_questions(data)["validation"]
    insert = pipeline("sentence-insertion", device="cpu")
    insert(validation[0])
    # First, while the process's peak memory is still the pipeline's alone.
    scaling = long_passages(insert, validation[:40])

    config = insert.model.config
    reader = SlotReader.from_pretrained(config.language_model, config.lookahead)
    readers = {
        "packed": reader,
        "packed, all logits": with_all_logits(reader),
        "packed, look-ahead 8": SlotReader(reader.model, reader.tokenizer, 8),
        "packed, int8": with_int8(reader),
    }
    scores: dict[str, list[np.ndarray]] = {name: [] for name in (*readers, "separate, cut at the look-ahead")}

    def recorded(name: str, one: SlotReader, read: Callable[..., Any]) -> Callable[[Question], None]:
        return lambda question: scores[name].append(plain_scores(summary(one, read, question)))

    methods = {"default pipeline": insert, "four separate passes": lambda q: score_filled_passages(reader, q)}
    methods["four separate passes, our kernels"] = lambda question: score_with_our_kernels(reader, question)
    methods |= {name: recorded(name, one, one.read_packed) for name, one in readers.items()}
    methods["separate, cut at the look-ahead"] = recorded(
        "separate, cut at the look-ahead", reader, reader.read_separately
    )
    reader.read(validation[0])
    times = np.array([[seconds(method, question) for method in methods.values()] for question in questions])
    mean = dict(zip(methods, times.mean(axis=0), strict=True))
    separate = np.array(scores["separate, cut at the look-ahead"])
    report = {
        "threads": torch.get_num_threads(),
        "questions": len(questions),
        "seconds_per_question": mean,
        "speed_up": mean["four separate passes"] / mean["default pipeline"],
        "largest_gap_to_separate_scores": {
            name: float(np.abs(scores[name] - separate).max()) for name in ("packed", "packed, int8")
        },
        "validation_accuracy": int8_accuracy(insert.model, readers["packed, int8"], validation[:INT8_QUESTIONS]),
        "long_passages": scaling,
    }
    write_json(RESULTS / "insertion_speed.json", report)


if __name__ == "__main__":
    main()
