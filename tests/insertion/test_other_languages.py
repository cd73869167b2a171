from pathlib import Path

import pytest

from hf_lld.insertion.text.prose_questions import questions_from_prose
from hf_lld.insertion.text.questions import read_document

GERMAN = (Path(__file__).parent / "inputs" / "german.md").read_text(encoding="utf-8")


def sentences_of(text):
    return list(read_document(text).sentences().values())


def test_german_abbreviations_and_ordinals_end_no_sentence():
    assert sentences_of(GERMAN) == [
        "Für Weizen- bzw. Roggenbrot braucht man nur wenige Zutaten.",
        "Der Teig enthält ca. 500 Gramm Mehl sowie Wasser, Salz und evtl. Hefe. Danach ruht er eine Stunde.",
        "Unser nächster Kurs beginnt am 3. Oktober in der alten Mühle.",
        "Er kostet 20 Euro inkl. Mehl und Getränken.",
        "Die Anmeldung ist ab sofort möglich.",
    ]


@pytest.mark.parametrize(
    "sentences",
    [
        ["La Sra. García vive en la Avda. Diagonal desde septiembre.", "El Excmo. Ayuntamiento le dio la casa."],
        ["Mme. Dupont habite av. Foch dans un grand appartement.", "Elle y reçoit MM. Martin et Petit le soir."],
        ["Spotkanie odbędzie się przy ul. Długiej w Warszawie.", "Poprowadzi je mgr inż. Kowalski z żoną."],
        ["Wij verkopen o.a. Franse kaas en evt. Duitse worsten.", "De winkel van dhr. Jansen is in de stad."],
        ["Он живёт на ул. Ленина рядом с университетом.", "Там работает проф. Иванов со своей женой."],
        ["Kommst du am 2. Mai mit nach Köln?", "Wir fahren ggf. Samstag früh los!", "Das wird schön."],
        ["今天下雨了。", "我们没有出门。", "明天再去公园。"],
    ],
)
def test_other_languages_are_cut_only_between_sentences(sentences):
    assert sentences_of(" ".join(sentences)) == sentences


def test_an_english_paragraph_in_a_german_document_is_split_as_english():
    english = ["The bread is baked for an hour.", "Guests eat it warm with some jam.", "Nothing is ever left over."]
    assert sentences_of(f"{GERMAN}\n{' '.join(english)}")[-3:] == english


def test_training_questions_take_whole_sentences_from_a_german_corpus():
    sentences = [
        "Für Weizen- bzw. Roggenbrot braucht man eine gute Vorbereitung.",
        "Der Teig enthält Wasser, Salz und evtl. Hefe aus dem Supermarkt.",
        "Unser Kurs beginnt am 3. Oktober in der alten Getreidemühle.",
        "Er kostet zwanzig Euro inkl. Mehl und allen Getränken.",
        "Die Anmeldung ist ab sofort für alle Leute möglich.",
    ]
    questions = questions_from_prose([("brot", " ".join(sentences))])
    assert questions
    assert {question.sentence for question in questions} <= set(sentences)
