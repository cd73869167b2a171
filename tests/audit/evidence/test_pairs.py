import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score
from transformers import T5Config, T5ForConditionalGeneration, T5Model

from hf_lld import InputError, audit_labels
from hf_lld.audit import encoders
from hf_lld.audit.api import audit_again
from hf_lld.audit.options import DEFAULT_ENCODER, MULTILINGUAL_ENCODER, PAIR_ENCODER, Expectations
from hf_lld.features import instructed
from hf_lld.features.instructed import cut_to_fit, decoder_states
from hf_lld.labels.task import Task
from hf_lld.labels.texts import LabelledTexts
from tests.clusters import clusters
from tests.tiny import flipped, tiny_bert, tiny_tokenizer, topic_texts


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("t5"), tiny_tokenizer()
    torch.manual_seed(0)
    config = T5Config(vocab_size=64, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2, decoder_start_token_id=0)
    T5ForConditionalGeneration(config).save_pretrained(folder)
    tokenizer.eos_token = "[SEP]"
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def stand_ins(monkeypatch):
    """A sentence encoder that sees nothing."""
    vectors = np.random.default_rng(0).normal(size=(300, 8))
    monkeypatch.setattr("hf_lld.audit.evidence.evidence.embed_texts", lambda texts, *_: vectors[: len(texts)])


def test_a_vector_is_the_first_decoder_state_whatever_the_batch_and_a_long_text_leaves_the_question(t5, monkeypatch):
    monkeypatch.setattr(instructed, "MAX_TOKENS", 12)
    vectors = decoder_states({"w0": ["w1 w2 w3 w4", "w1 " * 99]}, "w5\nw6", t5, "cpu")
    model = T5Model.from_pretrained(t5)
    for vector, read in zip(vectors, ["w0: w1 w2 w3 w4 w5 w6", f"w0: {'w1 ' * 7} w5 w6"], strict=True):
        token_ids = torch.tensor([tiny_tokenizer()(read)["input_ids"][1:]])
        expected = model(token_ids, decoder_input_ids=torch.tensor([[0]])).last_hidden_state[0, 0]
        np.testing.assert_allclose(vector, expected.detach(), atol=3e-3)


@given(st.lists(st.integers(0, 30), min_size=1, max_size=5), st.integers(5, 60))
def test_only_the_longest_parts_are_cut_and_no_more_than_is_needed(lengths, budget):
    kept = np.bincount(cut_to_fit([[part] * size for part, size in enumerate(lengths)], budget), minlength=len(lengths))
    limit = max(limit for limit in range(31) if np.minimum(lengths, limit).sum() <= budget)
    assert kept.tolist() == np.minimum(lengths, limit).tolist()


@pytest.mark.parametrize(
    ("columns", "text", "instructions", "chosen"),
    [
        (["text", "text_pair"], "It is here", None, PAIR_ENCODER),
        (["title", "body"], "It is here", "Is it?", DEFAULT_ENCODER),
        (["text", "text_pair"], "Wo bleibt das Paket, das ich bestellt habe?", None, MULTILINGUAL_ENCODER),
    ],
)
def test_auto_adds_the_reader_for_english_pairs_alone(columns, text, instructions, chosen):
    data = LabelledTexts({name: [text] for name in columns}, Task(1))
    assert encoders.chosen_encoder("auto", data, instructions) == chosen
    assert encoders.chosen_encoder("auto", data, instructions, began_with=DEFAULT_ENCODER) == DEFAULT_ENCODER


def test_a_million_pairs_are_read_only_on_request(caplog):
    data = LabelledTexts(dict.fromkeys(["premise", "hypothesis"], ["It is here"] * 10**6), Task(10**6))
    assert encoders.chosen_encoder("auto", data, None) == DEFAULT_ENCODER and "--instructions" in caplog.text
    assert encoders.chosen_encoder("auto", data, "Does it follow?") == PAIR_ENCODER


def test_the_cost_is_told_once_and_the_commands_repeat_the_instructions(t5, stand_ins, tmp_path, caplog):
    texts, labels = topic_texts(40)
    (tmp_path / "task.md").write_text("w1\nw2\n")
    table = pd.DataFrame({"text": texts, "text_pair": texts[::-1], "label": labels})
    audit = audit_labels(table, encoder=f"plain+{t5}", instructions=tmp_path / "task.md")
    audit_again(audit, np.arange(30))
    assert caplog.text.count("on one CPU core") == caplog.text.count("about 40 pairs") == 1
    assert audit.summary["encoder"] == f"plain+{t5}" and audit.expectations.flags([]) == ["--instructions=w1 w2"]
    audit_labels(table, encoder=f"plain+{t5}", instructions="w3")
    assert caplog.text.count("about 40 pairs") == 2


def test_the_reader_finds_what_the_sentence_encoder_cannot_see(stand_ins, monkeypatch, caplog):
    states, truth = clusters([150, 150], width=8)
    # As in T5, one value dwarfs the others and says nothing.
    states = np.column_stack([states, np.random.default_rng(1).normal(0, 1_000, 300)])
    monkeypatch.setattr("hf_lld.audit.evidence.pairs.decoder_states", lambda *_: states)
    texts, labels = topic_texts(300, seed=1)[0], flipped(truth, 0.15)
    table = pd.DataFrame({"text": texts, "text_pair": texts[::-1], "label": labels})
    with_reader, without = (audit_labels(table, encoder=name, instructions="Is it?") for name in ("auto", "plain"))
    assert average_precision_score(labels != truth, with_reader.scores) > 0.7
    assert average_precision_score(labels != truth, without.scores) < 0.3
    assert caplog.text.count("does not use the instructions") == 1


def test_a_missing_file_and_a_model_without_a_decoder_are_refused(tmp_path):
    assert Expectations(instructions=" Good/bad, as in rules.txt ").instructions == "Good/bad, as in rules.txt"
    with pytest.raises(InputError, match="no file of instructions"):
        Expectations(instructions="docs/rules.text")
    tiny_bert().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="AutoModelForSeq2SeqLM"):
        decoder_states({"text": ["w1"]}, "w2", str(tmp_path), "cpu")
