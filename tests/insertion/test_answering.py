from itertools import permutations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import pipeline

from hf_lld.errors import InputError
from hf_lld.features.language import language_of
from hf_lld.insertion.jobs.answering import Inserter, Scores, assign
from hf_lld.insertion.jobs.misplaced import find_misplaced, move_probability
from hf_lld.insertion.jobs.scoring import fit_features, with_foreign_sentences
from hf_lld.insertion.registration import InsertionProcessor
from hf_lld.insertion.text.questions import read_document
from tests.insertion import tiny
from tests.insertion.tiny import parse_question


@pytest.fixture(scope="module")
def insert(tiny_config):
    return pipeline("sentence-insertion", model=tiny.random_model(tiny_config(fit_weights=[0.0, 0.0, 0.0, 1.0])))


@given(st.integers(1, 4), st.integers(1, 4), st.integers(0, 1000))
def test_the_assignment_is_the_best_of_all(sentence_count, slot_count, seed):
    generator = np.random.default_rng(seed)
    logits, fits = 2 * generator.normal(size=(sentence_count, slot_count)), generator.normal(1, 2, sentence_count)

    def worth(slots):
        return sum(fits[n] + logits[n, slot] - logits[n].max() for n, slot in enumerate(slots) if slot is not None)

    ways = permutations([*range(slot_count), *[None] * sentence_count], sentence_count)
    assert tuple(assign(logits, fits, is_exam=False)) == max(ways, key=worth)


def test_an_exam_fills_a_gap_with_a_doubtful_sentence_but_not_with_a_foreign_one():
    logits = np.array([[2.0, 0.0, -np.inf], [3.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
    assert assign(logits, np.array([4.0, -1.0, -9.0]), is_exam=False) == [0, None, None]
    assert assign(logits, np.array([4.0, -1.0, -9.0]), is_exam=True) == [1, 0, None]


def test_in_an_exam_a_spare_sentence_does_not_take_a_gap_by_being_more_on_topic():
    logits = np.array([[3.0, 0.0], [0.0, 3.0], [0.0, 0.0]])
    assert assign(logits, np.array([8.0, 8.0, 20.0]), is_exam=True) == [0, 1, None]


def test_several_sentences_go_into_a_document_and_nothing_else_changes(insert):
    text, sentences = (
        "# Rain\n\nFirst rain fell. Fourth sun came.\n\nFifth wind rose.\n",
        ["Second snow.", "Third sun."],
    )
    answer = insert(document=text, sentences=sentences)
    assert len(set(answer["slots"]) - {None}) == 2
    assert answer["fit"] == pytest.approx([0.731, 0.731], abs=1e-3)
    assert len(answer["passage"]) == len(text) + len(" Second snow. Third sun.")
    assert [word for word in answer["passage"].split() if word not in " ".join(sentences).split()] == text.split()


def test_the_candidates_are_the_three_likeliest_places_of_the_section(insert):
    text = "# Rain\n\nFirst rain fell.\n\n# Snow\n\nFirst snow came.\nThird sun rose.\n\nFifth wind left.\n"
    answer = insert(document=text, sentence="Second snow.", section="Snow")
    sentences = ["First snow came.", "Third sun rose.", "Fifth wind left."]
    places = [(7, None, 0), (7, 0, 1), (8, 1, None), (10, None, 2), (10, 2, None)]
    best = np.argsort(answer["probabilities"])[::-1][:3]
    assert answer["candidates"][0]["slot"] == answer["slot"]
    for candidate, slot in zip(answer["candidates"], best, strict=True):
        line, after, before = places[slot][0], *(None if n is None else sentences[n] for n in places[slot][1:])
        offset = text.index(after) + len(after) if after else text.index(before)
        place = {"line": line, "offset": offset, "after": after, "before": before}
        assert candidate == {"slot": "ABCDE"[slot], "probability": answer["probabilities"][slot], **place}
    several = insert([{"document": text, "sentences": ["Second snow.", "Sixth."]}], section="Rain")[0]
    assert [[one["line"] for one in some] for some in several["candidates"]] == [[3, 3], [3, 3]]


def test_a_sentence_never_turns_a_paragraph_into_a_list(insert):
    probabilities = insert(document="First rain.\n\nThird sun.", sentence="1. Second snow.")["probabilities"]
    assert np.flatnonzero(probabilities).tolist() == [1, 3]


@pytest.mark.parametrize(
    "text",
    [
        {"context": "The rain fell on the hills. Then the sun came out."},
        {"context": "[A] The rain fell on the hills. [B] Then the sun came out."},
        {"document": "The rain fell on the hills. Then the sun came out."},
    ],
)
def test_a_sentence_that_does_not_fit_is_left_out_unless_it_is_forced(insert, monkeypatch, text):
    monkeypatch.setattr(insert.model.config, "fit_weights", [0.0, 0.0, 0.0, -1.0])
    question = {**text, "sentence": "It was cold."}
    answer = insert(**question)
    assert (answer["slot"], answer["passage"]) == (None, "The rain fell on the hills. Then the sun came out.")
    assert answer["notices"] == ["This sentence does not seem to belong here, so it was left out."]

    for forced in (
        insert(**question, force=True),
        *insert([question], force=True),
        *insert(iter([question]), force=True),
    ):
        assert forced["slot"] == answer["candidates"][0]["slot"]
        assert "It was cold." in forced["passage"]
        assert forced["notices"] == ["This sentence does not seem to belong here, but was placed all the same."]


def test_several_sentences_that_do_not_fit_are_left_out_unless_they_are_forced(insert, monkeypatch):
    monkeypatch.setattr(insert.model.config, "fit_weights", [0.0, 0.0, 0.0, -1.0])
    passage = "The rain fell on the hills. Then the sun came out."
    sentences = ["It was cold.", "It was wet."]
    answer = insert(context=passage, sentences=sentences)
    assert (answer["slots"], answer["passage"]) == ([None, None], passage)
    assert None not in insert(context=passage, sentences=sentences, force=True)["slots"]


def test_force_fills_every_slot_and_leaves_out_the_sentence_that_fits_worst():
    logits = np.array([[9.0, 0.0], [30.0, 0.0], [9.0, 0.0]])
    assert assign(logits, np.array([-5.0, -5.0, -9.0]), is_exam=False, force=True) == [1, 0, None]


def test_the_evidence_for_fit_by_hand():
    evidence = np.zeros((2, 22))
    evidence[:, 21], evidence[:, 9:13] = [4, 8], [[1, 1, 0, 0], [0, 0, -1, -1]]
    parts, sentence = np.array([[0, 0], [3, 4], [1, 0]]), np.array([1.0, 0.0])
    row = {"evidence": evidence, "part_embeddings": parts, "sentence_embedding": sentence}
    assert fit_features(row, np.log([3, 1])) == pytest.approx([5, 1, 7, 1])


def test_foreign_sentences_come_from_other_documents(prose_questions):
    source_of = {question.sentence: question.source for question in prose_questions}
    foreign = with_foreign_sentences(prose_questions, prose_questions)
    assert [question.parts for question in foreign] == [question.parts for question in prose_questions]
    assert all(source_of[question.sentence] != question.source for question in foreign)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("One. Two.", "en"),
        ("mRNA encodes protein. Ribosomes translate codons.", "en"),
        ("Die Bienen sammeln Nektar.", "de"),
        ("蜜蜂采集花蜜。", "zh"),
    ],
)
def test_another_language_gets_a_notice(insert, text, language):
    assert language_of(text) == language
    assert ("not English" in " ".join(insert(context=text, sentence=text)["notices"])) == (language != "en")


def test_the_order_model_reads_the_neighbours_in_the_paragraph(tiny_config):
    reader = InsertionProcessor(tiny_config(), "cpu", dtype=torch.float32).order_reader
    question = parse_question("First rain. Third sun. [A] Fourth wind. Fifth sun. [B]\n\nSixth snow.", "Second snow.")

    def first_vector(one, two):
        ids = [reader.tokenizer.encode(text) for text in (f"<s> {one} <sep>", f"{two} <sep>")]
        segments = torch.tensor([[0] * len(ids[0]) + [1] * len(ids[1])])
        return reader.model(torch.tensor([ids[0] + ids[1]]), token_type_ids=segments)[0][0, 0].detach().numpy()

    inside = (first_vector("Third sun.", "Second snow.") + first_vector("Second snow.", "Fourth wind.")) / 2
    expected = [inside, first_vector("Fifth sun.", "Second snow.")]
    np.testing.assert_allclose(reader.read([(question, 0), (question, 1)]), expected, atol=1e-4)


def test_the_order_model_in_bfloat16_is_close_and_the_same_in_any_batch(tiny_config, prose_questions):
    exact, rounded = (InsertionProcessor(tiny_config(), "cpu", dtype=d) for d in (torch.float32, torch.bfloat16))
    slots = [(question, 1) for question in prose_questions[:6]]
    together = rounded.order_reader.read(slots)
    np.testing.assert_array_equal(together, np.concatenate([rounded.order_reader.read([slot]) for slot in slots]))
    assert 0 < np.abs(together - exact.order_reader.read(slots)).mean() < 0.02


def test_a_move_names_places_in_the_text_as_it_stands(insert, monkeypatch):
    def in_order_of_the_ordinals(questions, _):
        ranks = [
            [tiny.ORDINALS.index(part.split()[0]) if part.strip() else None for part in q.parts] for q in questions
        ]
        return [
            Scores(np.array([3.0 * (rank == tiny.ORDINALS.index(q.sentence.split()[0]) - 1) for rank in some[:-1]]), 0)
            for q, some in zip(questions, ranks, strict=True)
        ]

    monkeypatch.setattr(insert.inserter, "score", in_order_of_the_ordinals)
    text = "First rain.\nFifth *wind*.\nSecond sun.\n\nThird snow.\nFourth rain.\n"
    (move,) = [move for move in insert.misplaced(text) if "Fifth" in move["sentence"]]
    assert move == {
        "sentence": "Fifth *wind*.",
        "line": 2,
        "probability": pytest.approx(move_probability(np.array([0, 0, 0, 0, 0, 3.0]), 1)),
        "to_line": 6,
        "to_offset": len(text) - 1,
        "after": "Fourth rain.",
        "before": None,
    }


def test_a_model_of_format_1_cannot_find_misplaced_sentences(tiny_config):
    with pytest.raises(InputError, match="Use fast"):
        find_misplaced(Inserter(tiny.random_model(tiny_config(format_version=1))), read_document("One. Two."))


def test_a_made_question_restores_its_paragraph_and_has_one_clear_answer(insert):
    paragraphs = tiny.paragraphs(12)
    made = insert.make_questions("# Title\n\n" + "\n\n".join(paragraphs), min_probability=0.6)
    answers = insert(made)
    assert len({answer["passage"] for answer in answers} & set(paragraphs)) == len(made) > 1
    assert all(max(answer["probabilities"]) >= 0.6 for answer in answers)
    with pytest.raises(InputError, match="4 sentences or more"):
        insert.make_questions("One is here. Two is here.")
