import numpy as np
import pytest
from scipy.special import softmax

from hf_lld.insertion.jobs import answering
from hf_lld.insertion.jobs.answering import Inserter, Scores
from hf_lld.insertion.jobs.answers import format_moves, percent
from hf_lld.insertion.jobs.misplaced import move_probability
from hf_lld.insertion.jobs.scoring import slot_logits
from hf_lld.insertion.shortlist.choice import SHORTLIST_SIZE, PoolingWeights, pooled, shortlist, slot_prior
from hf_lld.insertion.shortlist.features import DocumentIndex, tf_idf
from hf_lld.insertion.shortlist.ranker import Ranker
from hf_lld.insertion.text.questions import Question, read_record
from tests.insertion import tiny


@pytest.fixture
def inserter(tiny_config):
    return Inserter(tiny.random_model(tiny_config(fit_weights=[0.0, 0.0, 0.0, 1.0])))


def slots_read(inserter, question, monkeypatch):
    """Score a question, and return the slots that the language model was given, with the scores."""
    given = []
    read = inserter.processor.read
    monkeypatch.setattr(inserter.processor, "read", lambda questions: given.extend(questions) or read(questions))
    (scores,) = inserter.score([question])
    return list(given[0].slots_to_read), scores


def test_the_ranker_by_hand_and_after_saving(tmp_path):
    ranker = Ranker(((np.array([[1.0, -1.0]]), np.array([0.0])), (np.array([[2.0]]), np.array([5.0]))))
    ranker.save(tmp_path / "ranker.safetensors")
    found = Ranker.load(tmp_path / "ranker.safetensors").log_probabilities(np.array([[1.0, 1.0], [1.0, 0.0]]))
    # SiLU is 0 at 0, and 0.7311 at 1.
    assert np.exp(found) == pytest.approx(softmax([0, 2 * 0.7311]), abs=1e-4)


def test_a_rare_term_weighs_more_than_a_common_one():
    rows = tf_idf([frozenset("ab"), frozenset("a"), frozenset("a")]).toarray()
    weights = np.log([4 / 3, 4])
    assert sorted(rows[0][rows[0] > 0]) == pytest.approx(weights / np.linalg.norm(weights))


def test_the_shipped_ranker_finds_the_sentence_that_shares_the_rare_words():
    parts = ["", *(f"The council met in room {number} that week." for number in range(60)), ""]
    parts[40] = "Marie Curie isolated radium from pitchblende."
    question = Question(tuple(parts), "Curie then sold the radium to a hospital.")
    vectors = np.random.default_rng(0).normal(size=(len(parts) + 1, 384))
    vectors[-1] += vectors[40]
    vectors[[0, -2]] = 0
    prior = slot_prior(question, vectors)
    assert np.exp(prior).sum() == pytest.approx(1)
    assert prior.argmax() == 40


@pytest.mark.parametrize("sentence", ["!!!", "The.", "今天下雨了。", "In May 1990 it rained."])
def test_every_slot_has_finite_features_whatever_the_words(sentence):
    parts = ("", *["...", "The same."] * 15, "\n\n", sentence)
    vectors = np.ones((len(parts), 4))
    features = DocumentIndex(parts, vectors).features(len(parts) - 1)
    assert len(features) == len(parts) - 2
    assert np.isfinite(features).all()


def test_the_shortlist_has_the_best_slots_and_the_required_ones():
    assert shortlist(np.log([0.1, 0.4, 0.2, 0.3]), size=2, required=[0, 1]) == (0, 1, 3)


def test_the_pooled_probabilities_by_hand():
    prior = np.log([0.2, 0.6, 0.15, 0.05])
    logits = np.log([9.0, 1.0, 1000.0, 1000.0])
    plain_scores = np.log([3.0, 1.0, 1000.0, 1000.0])
    weights = PoolingWeights(network=0.5, language_model=1.0, ranker=1.0, ranker_odds=1.0, entropy=0.0, intercept=0.0)
    # The first two have 0.8 between them, in the ratio of 3 * 3 * 0.2 to 0.6.
    assert np.exp(pooled(logits, plain_scores, prior, [0, 1], weights)) == pytest.approx([0.6, 0.2, 0.15, 0.05])
    assert np.exp(pooled(logits[:2], plain_scores[:2], prior[:2], [0, 1], weights)) == pytest.approx([0.75, 0.25])


def test_when_no_slot_that_was_read_stands_out_the_others_become_likelier():
    prior = np.log([0.4, 0.4, 0.2])
    weights = PoolingWeights(network=1.0, language_model=0.0, ranker=1.0, ranker_odds=1.0, entropy=-1.0, intercept=0.0)
    # A tie has an entropy of log 2, which halves the ranker's odds of 4 to 1.
    assert np.exp(pooled(np.zeros(3), np.zeros(3), prior, [0, 1], weights)) == pytest.approx([1 / 3, 1 / 3, 1 / 3])


def test_a_long_text_is_read_only_at_its_shortlist_and_no_slot_is_impossible(inserter, monkeypatch):
    question = tiny.question(50)
    read, scores = slots_read(inserter, question, monkeypatch)
    prior = slot_prior(question, inserter.processor.embed([question])[0])
    unread = np.setdiff1d(range(50), read)
    assert len(read) == SHORTLIST_SIZE
    assert prior[read].min() >= prior[unread].max()
    assert softmax(scores.logits[unread]) == pytest.approx(softmax(prior[unread]))
    assert np.exp(scores.logits).sum() == pytest.approx(1)


def test_a_model_of_format_1_reads_every_slot(tiny_config, monkeypatch):
    inserter = Inserter(tiny.random_model(tiny_config(format_version=1)))
    read, scores = slots_read(inserter, tiny.question(50), monkeypatch)
    assert (read, scores.fit) == (list(range(50)), None)


def test_marked_slots_are_scored_by_the_network_alone_however_many_they_are(inserter):
    question = tiny.parse_question(" ■ ".join(f"First {word} fell." for word in tiny.WORDS * 3), "Second snow.")
    (expected,) = slot_logits(inserter.model, inserter.processor([question]))
    assert question.slot_count > SHORTLIST_SIZE
    np.testing.assert_array_equal(inserter.score([question])[0].logits, expected)


def test_a_document_is_encoded_once_for_all_its_sentences(inserter, monkeypatch):
    encoded = []
    encode = inserter.processor._encode
    monkeypatch.setattr(inserter.processor, "_encode", lambda texts: encoded.extend(texts) or encode(texts))
    monkeypatch.setattr(answering, "SLOTS_AT_ONCE", 1)
    inserter.answer([read_record({"document": "First rain. Third sun.", "sentences": ["Second snow.", "Sixth sun."]})])
    assert encoded == ["First rain.", "Third sun.", "Second snow.", "Sixth sun."]


def test_a_doubtful_placement_in_a_document_gets_a_notice_and_a_sure_one_does_not(inserter, monkeypatch):
    scores = [Scores(np.log([0.8, 0.1, 0.05, 0.05]), 5.0), Scores(np.log([0.1, 0.25, 0.25, 0.4]), 5.0)]
    monkeypatch.setattr(inserter, "score", lambda questions: scores)
    sentences = ["It was cold.", "It was wet."]
    document = read_record({"document": "The rain fell. It was late.\nThe sun came out.", "sentences": sentences})
    marked = read_record({"context": "■ The rain fell. ■ It was late. ■ The sun came out. ■", "sentences": sentences})
    assert inserter.answer([document])[0]["notices"] == ["Check sentence 2: its place on line 2 is only a guess (40%)."]
    assert inserter.answer([marked])[0]["notices"] == []


def test_the_probability_of_a_move_by_hand():
    # An average other slot is 3 times as likely as the present one, and the prior odds are 1 to 3.
    assert move_probability(np.log([1.0, 6.0, 2.0, 1.0]), 0, weights=(1.0, 0.0)) == pytest.approx(0.5 * 6 / 9)


def test_a_move_is_not_sure_when_two_other_places_are_equally_good():
    assert move_probability(np.array([-500.0, 0.0, 0.0]), 0) == pytest.approx(0.5)


def test_no_probability_is_shown_as_a_certainty():
    assert [percent(value) for value in (0.234, 0.99, 0.9999)] == ["23%", "99%", ">99%"]


@pytest.mark.parametrize(
    ("probabilities", "advice"),
    [
        ([0.6, 0.3, 0.01], "Look at the first 2 moves. Those after them are unlikely to be right."),
        ([0.6, 0.01], "Look at the first move. Those after it are unlikely to be right."),
        ([0.02], "None of these moves is likely to be right. Sound prose has such sentences too."),
    ],
)
def test_the_list_of_moves_says_which_to_look_at(probabilities, advice):
    move = {"sentence": "It rains.", "line": 1, "to_line": 2, "after": "Clouds form.", "before": None}
    assert format_moves([{**move, "probability": value} for value in probabilities]).splitlines()[-1] == advice
