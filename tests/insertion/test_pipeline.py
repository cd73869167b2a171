from unittest.mock import ANY

import numpy as np
import pytest
import torch
from datasets import Dataset
from scipy.special import softmax
from transformers import pipeline

from hf_lld.errors import InputError
from hf_lld.insertion.jobs.scoring import slot_logits
from hf_lld.insertion.network.model_card import weights_digest
from hf_lld.insertion.readers.causal_model import CausalModel
from hf_lld.insertion.readers.language_model import SlotReader
from hf_lld.insertion.registration import InsertionProcessor
from tests.insertion import tiny

RECORDS = [tiny.question(slots).to_record() for slots in (4, 2, 11)]


@pytest.fixture(scope="module")
def insert(tiny_config):
    return pipeline("sentence-insertion", model=tiny.random_model(tiny_config()))


def assert_same_answers(found, expected, tolerance=1e-4):
    for one, other in zip(found, expected, strict=True):
        close = {"probabilities": pytest.approx(other["probabilities"], abs=tolerance), "candidates": ANY}
        assert one == {**other, **close}


def test_every_way_of_asking_gives_the_models_answer(insert, mixed_rows):
    answers = [insert(record) for record in RECORDS]
    for answer, logits in zip(answers, slot_logits(insert.model, mixed_rows), strict=True):
        assert answer["probabilities"] == pytest.approx(softmax(logits), abs=1e-4)
        assert answer["slot"] == "ABCDEFGHIJK"[logits.argmax()]
        assert answer["passage"].split("Second")[0].count(".") == logits.argmax()
    for inputs, size in ((RECORDS, 2), (Dataset.from_list(RECORDS), None), (iter(RECORDS), None), (iter(RECORDS), 3)):
        assert_same_answers(insert(inputs, batch_size=size), answers)
    assert insert(context=RECORDS[0]["context"], sentence=RECORDS[0]["sentence"]) == answers[0]
    assert insert([]) == []


def test_batch_size_sets_how_many_questions_share_a_pass(insert, prose_questions, monkeypatch):
    monkeypatch.setenv("HF_LLD_FULL_PRECISION", "1")
    insert = pipeline("sentence-insertion", insert.model, device="cpu")
    sizes, model = [], insert.inserter.processor.reader.model.model
    insert(prose_questions[0])
    with model.register_forward_pre_hook(lambda _, arguments: sizes.append(len(arguments[0]))):
        single, batched = insert(prose_questions[:5], batch_size=1), insert(prose_questions[:5], batch_size=3)
    assert sizes == [1] * 5 + [3, 2]
    assert_same_answers(batched, single)


def test_batch_size_can_be_given_to_the_pipeline(insert):
    remaining = iter(RECORDS)
    next(pipeline("sentence-insertion", model=insert.model, batch_size=2)(remaining))
    assert list(remaining) == RECORDS[2:]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_half_precision_batches_on_cuda_match_the_cpu(tiny_config, prose_questions):
    config = tiny_config(order_slots=4, order_margin=100.0)
    on_cpu, on_cuda = (pipeline("sentence-insertion", tiny.random_model(config), device=d) for d in ("cpu", "cuda"))
    on_cpu.inserter.processor.dtype = torch.float32
    for size in (1, 32):
        for one, other in zip(
            on_cuda(prose_questions[:32], batch_size=size), on_cpu(prose_questions[:32]), strict=True
        ):
            assert one["probabilities"] == pytest.approx(other["probabilities"], abs=0.05)
    processor = on_cuda.inserter.processor
    assert (processor.reader.model.dtype, processor.order_reader.model.device.type) == (torch.float16, "cuda")


def test_a_list_is_checked_before_any_work(insert, monkeypatch):
    monkeypatch.setattr(insert.inserter, "answer", pytest.fail)
    with pytest.raises(InputError, match="Question 2: the sentence is empty"):
        insert([RECORDS[0], {"context": "It is.", "sentence": ""}], batch_size=1)


def test_a_saved_pipeline_loads_without_trusting_its_code(insert, tmp_path):
    insert.save_pretrained(tmp_path)
    assert pipeline("sentence-insertion", model=str(tmp_path))(RECORDS[0]) == insert(RECORDS[0])


def test_an_interrupted_run_keeps_what_it_computed(tiny_config, prose_questions, monkeypatch):
    questions, config, seen, read = prose_questions[:12], tiny_config(lookahead=5), [], SlotReader.read

    def read_until_interrupted(reader, some):
        seen.append(len(some))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return read(reader, some)

    monkeypatch.setattr(SlotReader, "read", read_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        InsertionProcessor(config).read(questions)
    resumed = InsertionProcessor(config).read(questions)
    assert seen == [8, 4, 4]
    np.testing.assert_allclose(resumed, InsertionProcessor(config, cache=False).read(questions), atol=1e-4)


def test_the_default_model_is_the_shipped_one():
    model = pipeline("sentence-insertion").model
    assert model.config.language_model == "HuggingFaceTB/SmolLM2-135M"
    assert model.config.training_report["weights"] == weights_digest(model)


def test_a_masked_language_model_is_refused(tiny_config):
    with pytest.raises(InputError, match="causal language model"):
        CausalModel.load(tiny_config().encoder)
