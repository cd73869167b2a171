from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_lld import audit_labels
from hf_lld.errors import InputError
from hf_lld.io.table_writing import write_table
from hf_lld.labels.annotations import Picked
from hf_lld.labels.classes import label_ids
from hf_lld.labels.options import ReadingOptions
from hf_lld.labels.reading.tables import read_labelled
from hf_lld.labels.reviews.files import recoded, with_reviews
from hf_lld.labels.texts import LabelledTexts
from tests.cli.commands import read_csv, run, write_csv
from tests.tiny import flipped, tiny_tokenizer, topic_texts

CLASSES = ["ham", "spam"]


def rows_of(texts, labels=None, ids=None):
    data = LabelledTexts.of(texts, label_ids(labels or ["ham"] * len(texts), CLASSES), CLASSES)
    return replace(data, ids=ids, id_column=ids and "ticket")


def labels_of(data):
    return {row: data.classes[label] for row, label in enumerate(data.reviewed) if label >= 0}


@pytest.fixture
def review(tmp_path):
    def read(data, content, **options):
        (tmp_path / "reviewed.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return with_reviews(data, tmp_path / "reviewed.csv", **options)

    return read


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """Texts, their labels, and the folder of their audit."""
    texts, truth = topic_texts(200)
    labels, folder = [CLASSES[label] for label in flipped(truth, 0.2)], tmp_path_factory.mktemp("audit")
    audit_labels(texts, labels, encoder=None).save(folder)
    return texts, labels, folder


def save_lines(path, lines):
    write_csv(path, lines[0], [line.values() for line in lines])
    return path


@pytest.mark.parametrize("name", ["filled.csv", "filled.xlsx"])
def test_queue_csv_filled_in_is_a_reviewed_file(audited, tmp_path, name):
    texts, labels, folder = audited
    lines = read_csv(folder / "queue.csv")
    assert list(lines[0]) == [
        "row",
        "text",
        "label",
        "suggested_label",
        "reviewed_label",
        "picked",
        "queue_position",
        "drop",
    ]
    assert [line["queue_position"] for line in lines[:3]] == ["1", "2", "3"]
    assert all((line["text"], line["label"]) == (texts[int(line["row"])], labels[int(line["row"])]) for line in lines)
    for line in lines[:10]:
        line["reviewed_label"] = "Spam "
    write_table(tmp_path / name, {column: [line[column] for line in lines] for column in lines[0]})

    data = with_reviews(rows_of(texts[::-1], labels[::-1]), tmp_path / name)
    assert labels_of(data) == {199 - int(line["row"]): "spam" for line in lines[:10]}
    in_order = np.argsort(data.reviews.position)
    assert data.reviews.position[in_order].tolist() == list(range(1, 11))
    assert data.reviews.picked[in_order].tolist() == [Picked[line["picked"].upper()] for line in lines[:10]]


def test_queue_csv_left_blank_confirms_nothing(audited, caplog):
    texts, labels, folder = audited
    assert labels_of(with_reviews(rows_of(texts, labels), folder / "queue.csv")) == {}
    assert "no reviewed label filled in" in caplog.text


@pytest.mark.parametrize("edits", [0, 1])
def test_an_edit_to_the_wrong_column_of_queue_csv_gets_a_notice(audited, tmp_path, caplog, edits):
    texts, labels, folder = audited
    lines = read_csv(folder / "queue.csv")
    lines[0]["reviewed_label"] = "spam"
    lines[1]["label"] = CLASSES[(CLASSES.index(lines[1]["label"]) + edits) % 2]
    write_csv(tmp_path / "queue.csv", list(lines[0]), [line.values() for line in lines])
    assert labels_of(with_reviews(rows_of(texts, labels), tmp_path / "queue.csv")) == {int(lines[0]["row"]): "spam"}
    assert (f"in 1 row: {lines[1]['row']}. Changes to that column are not read" in caplog.text) == bool(edits)


def test_a_review_that_could_be_an_older_copy_of_the_data_gets_a_notice(review, caplog):
    data = rows_of(list("abcd"))
    review(data, "text,label\na,ham\nb,ham\n")
    assert not caplog.text
    assert len(labels_of(review(data, "text,label\na,ham\nb,ham\nc,ham\n"))) == 3
    assert "3 of the data's 4 rows" in caplog.text


def test_only_the_edits_of_issues_csv_are_read(audited, tmp_path, caplog):
    texts, labels, folder = audited
    with pytest.raises(InputError, match="nothing in its column 'label' was changed"):
        with_reviews(rows_of(texts, labels), folder / "issues.csv")
    lines = read_csv(folder / "issues.csv")
    edits = {}
    for line in (lines[0], lines[-1]):
        edits[int(line["row"])] = line["label"] = "ham" if line["label"] == "spam" else "spam"
    data = with_reviews(rows_of(texts, labels), save_lines(tmp_path / "issues.csv", lines))
    assert labels_of(data) == edits
    assert data.reviews.picked.tolist() == [Picked.HAND] * 2
    assert "Read 2 changes" in caplog.text


def test_an_issues_csv_from_before_the_labels_were_mended_does_not_bring_the_old_ones_back(audited):
    texts, labels, folder = audited
    top = read_csv(folder / "issues.csv")[0]
    mended = [top["suggested_label"] if row == int(top["row"]) else label for row, label in enumerate(labels)]
    with pytest.raises(InputError, match=f"does not fit the data's label of row {top['row']}"):
        with_reviews(rows_of(texts, mended), folder / "issues.csv")


def test_several_files_add_up_and_the_later_wins_with_a_notice(tmp_path, capsys):
    texts, truth = topic_texts(60)
    write_csv(tmp_path / "data.csv", ["text", "label"], zip(texts, [CLASSES[label] for label in truth], strict=True))
    write_csv(tmp_path / "a.csv", ["row", "label"], [(0, "ham"), (1, "ham"), (2, "ham")])
    write_csv(tmp_path / "b.csv", ["row", "label"], [(1, "spam"), (2, "ham"), (3, "spam")])
    files = ["--reviewed", tmp_path / "a.csv", "--reviewed", tmp_path / "b.csv"]
    assert run("audit", tmp_path / "data.csv", "--encoder", "none", "--output-dir", tmp_path / "out", *files) == 0
    suggested = {line["row"]: line["suggested_label"] for line in read_csv(tmp_path / "out" / "issues.csv")}
    assert [suggested[row] for row in "0123"] == ["ham", "spam", "ham", "spam"]
    assert len(read_csv(tmp_path / "out" / "queue.csv")) == 56
    assert "b.csv differs from an earlier review on 1 row, and replaces it there: 1 " in capsys.readouterr().err


@pytest.mark.parametrize("id_flags", [[], ["--id-column", "ticket"]])
@pytest.mark.parametrize(("file", "column"), [("queue.csv", "reviewed_label"), ("issues.csv", "label")])
def test_the_commands_carry_a_review_of_two_text_columns_to_rearranged_data(tmp_path, id_flags, file, column):
    texts, truth = topic_texts(60)
    rows = [(f"{row:04}", "Café", text, CLASSES[truth[row]]) for row, text in enumerate(texts)]
    flags = ["--text-column", "title", "--text-column", "text", "--encoder", "none", *id_flags]
    write_csv(tmp_path / "data.csv", ["ticket", "title", "text", "label"], rows)
    assert run("audit", tmp_path / "data.csv", *flags, "--output-dir", tmp_path / "first") == 0
    lines = read_csv(tmp_path / "first" / file)
    lines[0][column] = right = "ham" if lines[0]["label"] == "spam" else "spam"
    flags += ["--reviewed", save_lines(tmp_path / file, lines)]

    write_csv(tmp_path / "data.csv", ["ticket", "title", "text", "label"], [("new", "Tea", "w1", "ham"), *rows[::-1]])
    assert run("audit", tmp_path / "data.csv", *flags, "--output-dir", tmp_path / "second") == 0
    top = read_csv(tmp_path / "second" / "issues.csv")[0]
    assert (top["ticket"], top["suggested_label"], top["score"]) == (rows[int(lines[0]["row"])][0], right, "1")


def test_a_second_look_keeps_the_rows_place_in_the_queue(tmp_path):
    write_csv(tmp_path / "a.csv", ["row", "label", "picked", "queue_position"], [(0, "ham", "Dispute", "7.0")])
    reviews = with_reviews(rows_of(["a", "b"]), [tmp_path / "a.csv", {0: "spam", 1: "ham"}]).reviews
    assert reviews.label.tolist() == [1, 0]
    assert (reviews.picked.tolist(), reviews.position.tolist()) == ([Picked.DISPUTE, Picked.UNKNOWN], [7, 0])


@given(st.data())
def test_reviews_survive_sorting_deleting_and_adding_rows(tmp_path_factory, draws):
    text = st.text("ab=é\n ,'\"1", min_size=1, max_size=6).map(lambda text: f"{text}x")
    texts = draws.draw(
        st.lists(text, min_size=3, max_size=12, unique_by=lambda text: "".join(text.split()).lstrip("'"))
    )
    reviewed = {text: draws.draw(st.sampled_from(CLASSES)) for text in texts[1:]}
    path = tmp_path_factory.getbasetemp() / "moved.csv"
    write_table(path, {"row": range(1, len(texts)), "label": list(reviewed.values()), "text": list(reviewed)})
    now = draws.draw(st.permutations([*texts[: draws.draw(st.integers(2, len(texts)))], "new", "newer"]))
    expected = {row: reviewed[text] for row, text in enumerate(now) if text in reviewed}
    assert labels_of(with_reviews(rows_of(now), path)) == expected


def test_a_review_whose_row_is_gone_gets_a_notice_and_marks_no_other_row(review, caplog):
    data = review(rows_of(["first", "third"]), "row,label,text\n0,ham,first\n1,spam,second\n")
    assert labels_of(data) == {0: "ham"}
    assert "Left out 1 review" in caplog.text
    assert "'second'" in caplog.text


def test_a_review_finds_the_copy_of_its_text_that_had_the_reviewed_label(review):
    content = "row,text,label,reviewed_label\n0,ok,spam,ham\n1,other,ham,ham\n"
    assert labels_of(review(rows_of(["other", "ok", "ok"], ["ham", "ham", "spam"]), content)) == {0: "ham", 2: "ham"}
    both = "row,text,label\n0,ok,ham\n1,ok,spam\n"
    assert labels_of(review(rows_of(["new", "new", "ok", "ok"]), both)) == {2: "ham", 3: "spam"}


@pytest.mark.parametrize("content", ['row,text,label\n0,"a\nc",spam\n', "claim,premise,label\nc,a,spam\n"])
def test_reviews_follow_all_the_text_columns(review, content):
    data = replace(rows_of(["", ""]), columns={"premise": ["a", "a"], "claim": ["b", "c"]})
    assert labels_of(review(data, content)) == {1: "spam"}


def test_an_id_outranks_the_row_and_the_text(review, caplog):
    data = rows_of(["ok", "ok", "edited"], ids=["3", "2", "1"])
    content = "row,text,label,ticket\n0,first,spam,1\n1,ok,ham,3\n2,ok,spam,4\n"
    assert labels_of(review(data, content)) == {0: "ham", 2: "spam"}
    assert "gone from the data: '4'" in caplog.text
    assert "for the id '1'" in caplog.text
    assert labels_of(review(data, "Ticket,label\n2.0,spam\n")) == {1: "spam"}


def test_ids_that_a_spreadsheet_took_for_numbers_or_dates_are_known_by_their_texts(review):
    data = rows_of(list("abcdef"), ids=["7", "007", "1234567890123456789", "1234567890123456790", "1-2", "0042"])
    content = "ticket,text,label\n7,b,spam\n1.23457E+18,d,spam\n02-Jan,e,spam\n42,,ham\n"
    assert labels_of(review(data, content)) == {1: "spam", 3: "spam", 4: "spam", 5: "ham"}


def test_an_id_without_leading_zeros_is_not_given_to_another_row(review, caplog):
    data = rows_of(list("abc"), ids=["007", "8", "0007"])
    assert labels_of(review(data, "ticket,text,label\n7,deleted,spam\n8,b,spam\n")) == {1: "spam"}
    assert "gone from the data: '7'" in caplog.text
    assert labels_of(review(data, "ticket,text,label\n7,a,spam\n")) == {0: "spam"}
    with pytest.raises(InputError, match=r"'7' could be any of '007'.*'0007'"):
        review(data, "ticket,label\n7,spam\n")
    padded = rows_of(list("abc"), ids=["000", "007", "100"])
    assert labels_of(review(padded, "ticket,text,label\n7,edited,spam\n0,,ham\n")) == {0: "ham", 1: "spam"}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        *((written, "spam") for written in ["**spam**", "Spam.", "`spam`", "'spam'.", "*Spam.*"]),
        ("not spam", "not spam"),
    ],
)
def test_marks_around_a_reviewed_label_make_no_new_class(written, expected):
    assert labels_of(with_reviews(rows_of(["a", "b"]), {0: written, 1: "ham"})) == {0: expected, 1: "ham"}


def test_a_reviewed_file_survives_a_spreadsheet(review):
    texts = ["a", "b\r\nb", "=1+1", "007", "1/2", "-call me", "true", "it's", "long " * 7000]
    saved = ["a", "b  b", "'=1+1", "7", "02-Jan", "#NAME?", "TRUE", "it’s", texts[-1][:32_767]]
    lines = [f"{row}.0;{'Spam ' if row else ''};{text}" for row, text in enumerate(saved)]
    assert labels_of(review(rows_of(texts), "\n".join(["Row;Label;Text", *lines]))) == dict.fromkeys(
        range(1, 9), "spam"
    )


def test_texts_saved_in_another_encoding_are_found_unless_only_question_marks_are_left(review, caplog):
    texts = ["Łódź is lovely 😀", "你好", "café au lait is what I had"]
    content = "row,label,text\n0,spam,?ód? is lovely ??\n1,spam,??\n2,spam,cafÃ© au lait is what I had\n".encode(
        "cp1252"
    )
    assert labels_of(review(rows_of(texts), content)) == dict.fromkeys(range(3), "spam")
    assert labels_of(review(rows_of(["再见", texts[2], texts[0]]), content)) == {1: "spam", 2: "spam"}
    assert "Left out 1 review" in caplog.text


def test_labels_that_we_escaped_or_a_spreadsheet_took_for_numbers_keep_their_class(review):
    data = LabelledTexts.of(list("abc"), np.zeros(3), ["-", "01", "2.50"])
    assert review(data, "row;label\n0;'-\n1;1\n2;2,5\n").reviewed.tolist() == [0, 1, 2]


def test_reviews_follow_decoded_texts_that_were_cut_short(review):
    words = " ".join(f"w{number}" for number in range(30))
    content = f"row,label,text\n0,spam,{words}\n1,ham,w1 w2 w3\n"
    assert labels_of(review(rows_of(["w0", "w5", words[:49]]), content, recode=partial(recoded, tiny_tokenizer()))) == {
        2: "spam"
    }


def test_a_reviewer_may_add_a_class_and_a_notice_names_it(caplog):
    texts, truth = topic_texts(300, classes=3)
    reviewed = {row: truth[row] for row in range(60)}
    audit = audit_labels(texts, np.where(truth == 1, 2, truth), encoder=None, reviewed=reviewed)
    assert audit.classes == ["0", "1", "2"]
    assert audit.suggested_labels[:60] == truth[:60].tolist()
    assert audit.given.tolist() == np.where(truth == 1, 2, truth).tolist()
    assert "add the class '1'" in caplog.text


def test_a_new_class_among_whole_numbers_is_one_too(review):
    data = LabelledTexts.of(list("abc"), np.zeros(3), ["0", "1"])
    assert labels_of(review(data, "row,label\n0,2.0\n1,1.0\n")) == {0: "2", 1: "1"}


def test_the_datas_own_columns_are_not_taken_for_a_reviews(review, tmp_path):
    content = "row,text,label,checked\n1,a,ham,ham\n2,b,ham,spam\n3,c,spam,ham\n"
    (tmp_path / "data.csv").write_text(content)
    data = read_labelled(tmp_path / "data.csv", ReadingOptions(label_column=["checked"]))
    assert labels_of(review(data, "row,text,label,checked\n1,a,ham,spam\n")) == {0: "spam"}
    with pytest.raises(InputError, match="would confirm every label"):
        review(data, content)


def test_a_second_line_for_a_text_is_not_left_out(review, caplog):
    assert labels_of(review(rows_of(list("abc")), "text,label\nb,spam\nb,spam\n")) == {1: "spam"}
    assert "gone" not in caplog.text
    with pytest.raises(InputError, match="row 1 both 'ham' and 'spam'"):
        review(rows_of(list("abc")), "text,label\nb,ham\nb,spam\n")


def test_a_new_class_has_one_spelling_and_marks_of_a_missing_value_are_none(review, caplog):
    data = review(rows_of(list("abcde")), "row,label\n0,Eggs\n1,eggs\n2,NA\n3,-1\n4,ham\n")
    assert labels_of(data) == {0: "Eggs", 1: "Eggs", 4: "ham"}
    assert "for 2 rows, so those rows do not count as reviewed" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("row,label\n2,ham\n", "run from 0 to 1"),
        ("row,label\n-1,ham\n", "run from 0 to 1"),
        ("row,label\n0,1\n", "Name the classes as the data does"),
        ("row,label\n0,yes\n1,no\n", "Name the classes as the data does"),
        ("row,label\n0,?\n", "Leave the cell blank if you are unsure"),
        ("row,label\n0,ham\n0,spam\n", "both 'ham' and 'spam'"),
        ("row,label,text\n0,ham,other\n", "None of the rows"),
        ("row,label,picked\n0,ham,luck\n", "'luck' under 'picked'"),
        ("ticket,label\n1,ham\n", "--id-column"),
        ("text,label\na,ham\nb,spam\n", "would confirm every label"),
        ("text,label,original_label,score\na,spam,ham,0.9\n", "would confirm every label"),
    ],
)
def test_a_reviewed_file_that_does_not_fit_is_refused(review, content, message):
    with pytest.raises(InputError, match=message):
        review(rows_of(["a", "b"]), content)
