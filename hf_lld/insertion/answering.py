"""Answering the questions of `hf-lld insert`."""

from collections.abc import Sequence

from hf_lld.errors import InputError
from hf_lld.insertion.question_files import Entry
from hf_lld.insertion.questions import slot_name
from hf_lld.insertion.registration import InsertGNNForSentenceInsertion, InsertionProcessor
from hf_lld.insertion.scoring import Answer, describe_answer, slot_logits
from hf_lld.io.hub import explain_load_errors


def load_model(name: str) -> InsertGNNForSentenceInsertion:
    """Load `"fast"`, `"accurate"`, a folder or a Hub repository, and refuse anything but a whole InsertGNN."""
    with explain_load_errors(name):
        model, report = InsertGNNForSentenceInsertion.from_pretrained(name, output_loading_info=True)
    if report["missing_keys"]:
        raise InputError(f"{name} is not a whole InsertGNN. Use fast, accurate, or what train-insertion wrote.")
    return model


def answer_entries(entries: Sequence[Entry], model_name: str, *, cache: bool) -> list[Answer]:
    """A record for each entry, in order: its answer, or its `error`."""
    questions = [entry.question for entry in entries if entry.question is not None]
    model = load_model(model_name)
    logits = iter(slot_logits(model, InsertionProcessor(model.config, cache=cache)(questions)))
    records = []
    for entry in entries:
        record: Answer = {} if entry.id is None else {"id": entry.id}
        if entry.question is None:
            record["error"] = str(entry.error)
        else:
            record.update(describe_answer(entry.question, next(logits)))
            if entry.question.answer is not None:
                record["answer"] = slot_name(entry.question.answer)
        records.append(record)
    return records
