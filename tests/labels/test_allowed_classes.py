import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld.errors import InputError
from hf_lld.labels.classes import allowed_labels
from hf_lld.labels.replies import ReplyReader


@pytest.mark.parametrize(
    ("classes", "answer", "expected"),
    [
        ("good,bad", " GOOD ", "good"),
        ("good,bad", '```json\n{"label": "bad"}\n```', "bad"),
        ("good,bad", "Bad. The diner did not like it.", None),
        ("good,bad", "not good", None),
        ("good,bad", "It isn't very good", None),
        ("good,bad", "good or bad", None),
        ("good,bad", "goodness", None),
        ("good,bad", "", None),
        ("spam,not spam", "This is not spam.", "not spam"),
        ("spam,ham", "non-spam", None),
        ("good,very good", "**Very good**", "very good"),
        ("card_arrival,top_up", "Intent: card arrival", "card_arrival"),
        ("yes,no", "No, it does not follow.", None),
        ("A,B", "That is a hard one", None),
        ("A,B", "(B)", "B"),
        ("C,C++,C#", "It is C++.", "C++"),
        ("-1,1", "Label: -1", "-1"),
        ("3,4,5", "3.5", None),
        ("3,4,5", "Rating: 4.", "4"),
        ("正面,负面", "标签：正面", "正面"),
        ("spam,ham", '{"spam": false}', None),
        ("spam,ham", "Spam? No.", None),
        ("spam,ham", "Spam?", None),
        ("good,bad", "The food is good.", "good"),
        ("good,bad", "The food is good.\nThe rest is a disgrace.", None),
        ("good,bad", "The food is hardly good.", None),
        ("good,bad", "The opposite is good.", None),
        ("good,bad", "I have weighed it.\nThe answer is bad.", "bad"),
        ("spam,ham", "Unlikely to be spam", None),
        ("spam,ham", "Ruled out: spam", None),
        ("spam,ham", "~~spam~~", None),
        ("spam,ham", "It is spam. Or so one might think.", None),
        ("yes,no", "I have no way to tell.", None),
        ("-1,0,1", "−1", "-1"),
        ("0,1", "−1", None),
        ("-1,0,1", "**+1**", "1"),
        ("1,5", ".5", None),
        ("0,1", '{"confidence": 1}', None),
        ("0,1", '{"label": 0, "confidence": 1}', "0"),
        ("0,1", "Label: 0\nConfidence: 1", "0"),
        ("true,false", '{"answer": false}', "false"),
        ("good,bad", "good\r\n\r\nA bad review would use other words.", "good"),
        ("good,bad", "Sure! Here is the class.\nOutput: bad", "bad"),
        ("good,bad", "**Label:** good (not bad at all)", "good"),
        ("good,bad", "### Final answer:\n\\boxed{bad}", "bad"),
        ("good,bad", "The label is: 'bad'.", "bad"),
        ("good,bad", "Label: good, bad", None),
        ("good,bad", "Label: not good", None),
        ("good,bad", "Label: good\nLabel: bad", None),
        ("good,bad", "- good\n- bad", None),
        ("good,bad", "- good\n- bad\nLabel: bad", "bad"),
        ("good,bad", 'Here it is:\n{\n  "reason": "good",\n  "label": "bad"\n}\nAnything else?', "bad"),
        ("good,bad", '{"label": "unsure", "runner_up": "bad"}', None),
        ("good,bad", "{'tone': 'good', 'why': 'not bad'}", "good"),
        ("good,bad", '{"result": {"predicted_label": ["bad"]}}', "bad"),
        ("good,bad", '[\n"good",\n"bad"\n]', None),
        ("good,bad", '[{"type": "thinking", "text": "bad"}, {"type": "text", "text": "Label: good"}]', "good"),
        ("good,bad", '[{"type": "thinking", "text": "bad"}]', None),
        ("good,bad", "<think>\nLabel: bad\n</think>\ngood", "good"),
        ("good,bad", "Label: bad\nNo, wait.</think>good", "good"),
        ("good,bad", "<think>\nLabel: bad", None),
        ("fees,fees (cards)", "Label: fees (cards)", "fees (cards)"),
    ],
)
def test_an_answer_counts_if_it_names_one_class(classes, answer, expected):
    first = classes.split(",")[0]
    assert allowed_labels([first, answer], [classes]) == [first, expected]


@given(st.lists(st.text("ab -_.1#", min_size=1).filter(str.strip).map(str.strip), min_size=2, unique=True))
def test_a_class_is_always_itself(classes):
    assert allowed_labels(classes, classes) == classes


NAMES = ["spam", "not spam", "-1", "1", "C", "C++", "C#", "top_up", "négatif", "正面"]
FORMS = ["{}", "**{}**.", "Label: {}", "{}\n\nIt is not {other}.", "I weighed {other}.\nAnswer: `{}`"]


@given(st.sampled_from(NAMES), st.sampled_from(NAMES), st.sampled_from(FORMS))
def test_a_stated_class_is_read_and_found_whatever_else_is_mentioned(name, other, form):
    reader = ReplyReader(NAMES)
    reply = form.format(name, other=other)
    start = len(form.partition("{}")[0].format(other=other))
    assert reader.class_of(reply) == name
    assert reader.span_of(reply, name) == (start, start + len(name))
    assert reader.class_of(json.dumps({"reason": other, "label": name})) == name


@given(st.lists(st.sampled_from(["hardly", "maybe", "unlike", "to be", "no", "is"]), min_size=1), st.integers(0, 5))
def test_a_class_within_prose_is_never_read(words, position):
    words.insert(position, "spam")
    assert ReplyReader(["spam", "ham"]).class_of(" ".join(words)) is None


@given(st.text('{}[]":,\n <>/*`-1ab\\'))
def test_any_reply_gives_a_class_or_none(reply):
    assert ReplyReader(["a", "-1"]).class_of(reply) in ("a", "-1", None)


@pytest.mark.parametrize(("classes", "message"), [(["good"], "two or more"), (["a", "b"], "The labels are 'good'")])
def test_classes_that_cannot_be_meant(classes, message):
    with pytest.raises(InputError, match=message):
        allowed_labels(["good"], classes)
