import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from hf_lld.insertion.evidence import EVIDENCE_SIZE, Reading, SlotReading, summarise
from hf_lld.insertion.language_model import SlotReader
from hf_lld.insertion.questions import parse_question
from hf_lld.insertion.scoring import plain_scores
from tests.insertion import tiny

QUESTION = parse_question(
    "[A] First rain fell. [B] Third wind rose over hills. [C] Fourth sun came. [D]", "Second snow."
)


def tiny_reader(kind, lookahead=6, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
    if kind in ("llama", "mistral", "gpt_neox"):
        sizes |= {"intermediate_size": 16, "num_key_value_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=len(tiny.VOCABULARY), **sizes, **settings)
    return SlotReader(AutoModelForCausalLM.from_config(config), tiny.tokenizer(), lookahead)


def scores_by_definition(reader, question, end_of_paragraph):
    """Whole texts through plain forward passes, with nothing of the reader but its model and tokenizer."""

    def tokens(*texts):
        return reader.tokenizer.encode("".join(f" {text.strip()}" for text in texts if text.strip()))

    def log_probability(ids):
        with torch.no_grad():
            rows = reader.model(torch.tensor([ids])).logits[0, :-1].log_softmax(-1)
        return rows[range(len(ids) - 1), ids[1:]].sum().item()

    lead = [reader.tokenizer.bos_token_id, *reader.tokenizer.encode("Passage:")]
    scores = []
    for slot in range(question.slot_count):
        before = lead + tokens(*question.parts[: slot + 1])
        after = [*tokens(*question.parts[slot + 1 :]), end_of_paragraph][: reader.lookahead]
        scores.append(log_probability(before + tokens(question.sentence) + after) - log_probability(before + after))
    return scores


def read_and_count_passes(reader, question):
    reader.read(QUESTION)
    sizes = []
    hook = reader.model.register_forward_pre_hook(lambda _, arguments: sizes.append(arguments[0].shape[1]))
    summary = summarise(reader.read(question), False, False)
    hook.remove()
    return summary, sizes


@pytest.mark.parametrize(
    ("kind", "settings", "passes"),
    [
        ("llama", {}, 1),
        ("gpt2", {}, 1),
        ("gpt_neox", {}, 1),
        ("bloom", {}, 5),
        ("mamba", {}, 5),
        ("mistral", {"sliding_window": 9}, 5),
    ],
)
def test_scores_match_the_definition_in_one_pass_where_the_model_allows(kind, settings, passes):
    reader = tiny_reader(kind, **settings)
    summary, sizes = read_and_count_passes(reader, QUESTION)
    assert plain_scores(summary) == pytest.approx(scores_by_definition(reader, QUESTION, 0), abs=1e-3)
    assert len(sizes) == passes


def test_packed_and_separate_passes_give_the_same_states():
    reader = tiny_reader("llama")
    (window,) = reader.windows(QUESTION)
    packed, separate = (summarise(read(window), True, True) for read in (reader.read_packed, reader.read_separately))
    np.testing.assert_allclose(packed, separate, atol=1e-3)
    assert np.abs(packed[:, EVIDENCE_SIZE:]).max() > 0.1


@pytest.mark.hub
def test_the_default_language_model_matches_the_definition(hub_model):
    reader = SlotReader.from_pretrained(hub_model("HuggingFaceTB/SmolLM2-135M"), lookahead=16)
    summary = summarise(reader.read(QUESTION), True, True)
    expected = scores_by_definition(reader, QUESTION, reader.tokenizer.encode("\n")[0])
    assert plain_scores(summary) == pytest.approx(expected, abs=1e-3)


def test_a_passage_beyond_the_window_costs_tokens_in_proportion():
    reader = tiny_reader("gpt2", n_positions=64)
    (short, short_sizes), (long, long_sizes) = (read_and_count_passes(reader, tiny.question(n)) for n in (30, 120))
    assert (len(short), len(long)) == (30, 120)
    assert sum(long_sizes) < 4.5 * sum(short_sizes)
    assert max(long_sizes) == max(short_sizes)


def test_distant_slots_and_a_long_sentence_fit_a_small_window():
    question = parse_question(f"[A] {'rain ' * 200}[B] {'snow ' * 200}[C]", "wind " * 100)
    assert len(tiny_reader("gpt2", n_positions=64).read(question)) == 3


def test_the_summary_by_hand():
    def reading(sentence, following, original, state):
        inserted = Reading(np.array(sentence + following), np.array([[state], [state], [5.0]]))
        return SlotReading(inserted, Reading(np.array(original), np.array([[4.0]])))

    first = reading([-1.0, -4.0], [-2.0, -1.0], [-3.0, -1.5], 1.0)
    second = reading([-3.0, -4.0], [-2.0, -1.0], [-2.0, -1.0], 7.0)
    row = summarise([first, second], opens_passage=True, closes_passage=False)[0]
    one, half = np.arcsinh(1), np.arcsinh(0.5)
    # The states sum to 3 * 1 + 2 and 3 * 7 + 2, and the root mean square of 1 and 7 is 5.
    assert row == pytest.approx([-5, 1, 0.5, 0, 0, one, 0, 0, 0, one, half, 0, 0, 1, 0, -9 / 5])
