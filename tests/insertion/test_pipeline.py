import numpy as np
import pytest
from datasets import Dataset
from scipy.special import softmax
from transformers import pipeline

from hf_lld.errors import InputError
from hf_lld.insertion.language_model import SlotReader
from hf_lld.insertion.model_card import weights_digest
from hf_lld.insertion.registration import InsertionProcessor
from hf_lld.insertion.scoring import slot_logits
from tests.insertion import tiny

RECORDS = [tiny.question(slots).to_record() for slots in (4, 2, 11)]


@pytest.fixture(scope="module")
def insert(tiny_config):
    return pipeline("sentence-insertion", model=tiny.random_model(tiny_config()))


def test_every_way_of_asking_gives_the_models_answer(insert, mixed_rows):
    answers = [insert(record) for record in RECORDS]
    for answer, logits in zip(answers, slot_logits(insert.model, mixed_rows), strict=True):
        assert answer["probabilities"] == pytest.approx(softmax(logits), abs=1e-4)
        assert answer["slot"] == "ABCDEFGHIJK"[logits.argmax()]
        assert answer["passage"].split("Second")[0].count(".") == logits.argmax()
    assert insert(RECORDS, batch_size=2) == insert(Dataset.from_list(RECORDS)) == list(insert(iter(RECORDS))) == answers
    assert insert(context=RECORDS[0]["context"], sentence=RECORDS[0]["sentence"]) == answers[0]
    assert insert([]) == []


def test_a_list_is_checked_before_any_work(insert):
    calls = insert.call_count
    with pytest.raises(InputError, match="Question 2: the sentence is empty"):
        insert([RECORDS[0], {"context": "It is.", "sentence": ""}])
    assert insert.call_count == calls


def test_a_saved_pipeline_loads_without_trusting_its_code(insert, tmp_path):
    insert.save_pretrained(tmp_path)
    assert pipeline("sentence-insertion", model=str(tmp_path))(RECORDS[0]) == insert(RECORDS[0])


def test_an_interrupted_run_keeps_what_it_computed(tiny_config, prose_questions, monkeypatch):
    questions, config, seen, read = prose_questions[:12], tiny_config(lookahead=5), [], SlotReader.read

    def read_until_interrupted(reader, question):
        seen.append(question)
        if len(seen) == 10:
            raise KeyboardInterrupt
        return read(reader, question)

    monkeypatch.setattr(SlotReader, "read", read_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        InsertionProcessor(config).read(questions)
    resumed = InsertionProcessor(config).read(questions)
    assert len(seen) == 10 + 4
    np.testing.assert_array_equal(resumed, InsertionProcessor(config, cache=False).read(questions))


def test_the_default_model_is_the_shipped_one():
    model = pipeline("sentence-insertion").model
    assert model.config.language_model == "HuggingFaceTB/SmolLM2-135M"
    assert model.config.training_report["weights"] == weights_digest(model)


def test_a_masked_language_model_is_refused(tiny_config):
    with pytest.raises(InputError, match="causal language model"):
        SlotReader.from_pretrained(tiny_config().encoder, lookahead=4)
