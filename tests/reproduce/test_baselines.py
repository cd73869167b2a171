import numpy as np
import pytest
import torch

from hf_lld.errors import InputError
from hf_lld.insertion.questions import Question
from hf_lld.insertion.scoring import measure_accuracy
from hf_lld.reproduce.baselines.catalogue import BASELINES, make_baseline
from hf_lld.reproduce.baselines.coherence import coherence
from hf_lld.reproduce.baselines.topological import agreement
from tests.insertion import tiny


@pytest.mark.parametrize(
    ("method", "per_sentence"),
    [("pav", [0, 0.4, 0.2]), ("ssv", [0.9 / 2, 0.4, 0.9 / 2]), ("msv", [(0.4 + 0.9 / 2) / 2, 0.4, 0.9 / 2])],
)
def test_coherence_by_hand(method, per_sentence):
    similarity = np.array([[1, 0.4, 0.9], [0.4, 1, 0.2], [0.9, 0.2, 1]])
    assert coherence(similarity, method) == pytest.approx(np.mean(per_sentence))


def test_agreement_by_hand_with_an_empty_part():
    follows = torch.tensor([[0.5, 0.9, 0.2, 0.4]]).logit()
    scores = agreement(follows, torch.tensor([[False, True, True, True]]))
    assert scores.exp()[0].tolist() == pytest.approx([0.1 * 0.8 * 0.6, 0.9 * 0.8 * 0.6, 0.9 * 0.2 * 0.6])


@pytest.mark.parametrize("name", [name for name in BASELINES if not name.startswith(("distilbert", "roberta"))])
def test_every_baseline_scores_every_slot_without_seeing_the_answer(name, tiny_config, prose_questions):
    model = tiny_config().language_model if name == "language-model" else tiny_config().encoder
    baseline = make_baseline(name, model=model).fit(prose_questions[:16], prose_questions[16:20])
    questions = [prose_questions[20], tiny.question(3, answer=0)]
    scores = baseline.scores(questions)
    assert [len(row) for row in scores] == [4, 3]
    blind = baseline.scores([Question(question.parts, question.sentence) for question in questions])
    np.testing.assert_array_equal(np.concatenate(scores), np.concatenate(blind))
    assert np.ptp(scores[0]) > 0


@pytest.mark.parametrize("name", ["topological", "bert-p", "bert-a"])
def test_supervised_baselines_learn_their_training_questions(name, tiny_config, prose_questions):
    train, baseline = prose_questions[:16], make_baseline(name, model=tiny_config().encoder)
    with pytest.raises(InputError, match="trained first"):
        baseline.scores(train)
    assert measure_accuracy(baseline.fit(train).scores(train), [q.answer for q in train])["accuracy"] > 0.9
