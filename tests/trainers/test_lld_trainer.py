import numpy as np
import pytest
import torch

from hf_lld.errors import InputError
from hf_lld.guidance import PairLoss, TextSimilarity
from hf_lld.trainers.lld_config import LLDConfig, pair_loss_for
from hf_lld.trainers.lld_trainer import LLDTrainer
from tests.tiny import WORDS, noisy_dataset, tiny_bert, tiny_tokenizer

ONE_STEP = {"max_steps": 1, "train_sampling_strategy": "sequential"}


def first_batch_logits(data):
    batch = tiny_tokenizer().pad(data.select_columns("input_ids")[:8], return_tensors="pt")
    return tiny_bert()(**batch).logits.detach()


def words_of(data):
    return [row[1:-1] for row in data["input_ids"][:]]


@pytest.mark.parametrize(("reading", "reduction"), [("masked", "sum"), ("zeroed", "mean")])
def test_the_logged_terms_are_those_of_the_first_batch(build, reading, reduction):
    data = noisy_dataset()
    settings = {"guidance_weight": 0.5, "guidance_reading": reading, "guidance_reduction": reduction, "noise_rate": 0.4}
    trainer = build(LLDTrainer, ONE_STEP | settings, eval_dataset=noisy_dataset(40))
    trainer.train()

    logits, words = first_batch_logits(data), words_of(data)
    pair = 0.5 * PairLoss(0.2, reading, reduction)(logits, TextSimilarity(words, data["label"][:])(words[:8])).item()
    entropy = torch.nn.functional.cross_entropy(logits, torch.tensor(data["label"][:8])).item()
    log = trainer.state.log_history[0]
    assert pair > 0
    assert [log["pair_loss"], log["cross_entropy"], log["loss"]] == pytest.approx([pair, entropy, pair + entropy], 1e-4)


def test_similarity_from_a_file_of_word_vectors(build, tmp_path):
    data, vectors = noisy_dataset(), np.random.default_rng(0).normal(size=(64, 5)).round(3)
    lines = [" ".join([word, *map(str, vector)]) for word, vector in zip(WORDS, vectors[4:], strict=True)]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    trainer = build(LLDTrainer, ONE_STEP | {"guidance_word_vectors": str(tmp_path / "glove.txt")})
    trainer.train()
    similarity = TextSimilarity(words_of(data), data["label"][:], word_vectors=vectors)(words_of(data)[:8])
    expected = trainer.args.guidance_weight * pair_loss_for(trainer.args)(first_batch_logits(data), similarity)
    assert trainer.state.log_history[0]["pair_loss"] == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.hub
def test_similarity_from_a_sentence_encoder(build, hub_model):
    from sentence_transformers import SentenceTransformer

    name, data = hub_model("sentence-transformers/all-MiniLM-L6-v2"), noisy_dataset(8)
    trainer = build(LLDTrainer, ONE_STEP | {"guidance_encoder": name}, train_dataset=data)
    trainer.train()
    vectors = SentenceTransformer(name).encode([" ".join(WORDS[word - 4] for word in row) for row in words_of(data)])
    expected = trainer.args.guidance_weight * pair_loss_for(trainer.args)(first_batch_logits(data), vectors @ vectors.T)
    assert trainer.state.log_history[0]["pair_loss"] == pytest.approx(expected.item(), rel=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        {"guidance_weight": -1},
        {"guidance_reading": "both"},
        {"guidance_reduction": "max"},
        {"guidance_threshold": 1.5},
        {"guidance_window": 0},
        {"guidance_smoothing": 0},
        {"noise_rate": 30},
        {"guidance_encoder": "a", "guidance_word_vectors": "b"},
    ],
)
def test_bad_settings_are_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings)).removeprefix("guidance_")):
        LLDConfig(**settings)
