"""A Python caller reads of keywords, and the user of a command only of flags."""

import pandas as pd
import pytest

from hf_lld import InputError, audit_labels, compare_models, label_texts
from hf_lld.cli.main import main
from hf_lld.python_wording import reworded
from tests.plain_mistakes import SAID_GOOD, TEXTS

ROWS = pd.DataFrame({"text": TEXTS, "label": SAID_GOOD, "old": SAID_GOOD, "new": ~SAID_GOOD})


def test_a_notice_begins_with_a_capital_and_names_the_keyword(caplog):
    audit_labels(TEXTS, classes=["good", "bad"], encoder=None)
    assert caplog.messages == [
        "The DataFrame has no labels yet, so every row is read as unlabelled, with the classes that --classes names. "
        "In Python, use classes= for --classes."
    ]


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda: audit_labels(ROWS, label_column="none"), "label_column= for --label-column"),
        (lambda: compare_models(ROWS, ["old", "none"]), "prediction_column= for --prediction-column"),
        (lambda: compare_models(ROWS, ["old", "new"], text_column="none"), "text_column= for --text-column"),
    ],
)
def test_an_error_does_too(call, keyword):
    with pytest.raises(InputError, match=rf"^The DataFrame has no column 'none'\..* In Python, use {keyword}\.$"):
        call()


def test_an_error_about_a_language_models_settings_names_the_keyword():
    with pytest.raises(InputError, match=r"In Python, use base_url= for --base-url\.$"):
        label_texts(TEXTS, llm="any", classes=["good", "bad"], base_url="no address")


@pytest.mark.parametrize("command", [["audit"], ["compare", "--prediction-column=old", "--prediction-column=new"]])
def test_a_command_says_nothing_of_python_even_after_a_call_from_python(command, tmp_path, capsys):
    with pytest.raises(InputError):
        audit_labels(ROWS, label_column="none")
    ROWS.to_csv(tmp_path / "rows.csv", index=False)
    assert main([*command, str(tmp_path / "rows.csv"), "--label-column=none", f"--output-dir={tmp_path / 'out'}"]) == 1
    printed = capsys.readouterr().err
    assert printed.endswith("Choose one with --label-column.\n")


def test_only_a_flag_with_a_keyword_gets_a_hint_and_only_once():
    message = reworded("Pass --annotator-column or --encoding.", {"annotators"})
    assert message == "Pass --annotator-column or --encoding. In Python, use annotators= for --annotator-column."
    assert reworded(message, {"annotators"}) == message


def test_a_files_name_keeps_its_case():
    assert reworded("the reviews.csv is empty.", ()) == "the reviews.csv is empty."
