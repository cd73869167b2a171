import json
import operator

import pytest

from hf_lld.cli.main import main
from hf_lld.insertion.jobs.answers import format_answer
from tests.insertion import tiny
from tests.insertion.tiny import parse_question


@pytest.fixture(scope="module")
def trained(tiny_config, tmp_path_factory):
    folder, config = tmp_path_factory.mktemp("trained"), tiny_config()
    (folder / "prose.txt").write_text("\n\n".join(tiny.paragraphs(10)))
    frozen = ["--encoder", config.encoder, "--language-model", config.language_model]
    command = ["train-insertion", str(folder / "prose.txt"), "--output-dir", str(folder / "model"), "--epochs", "2"]
    assert main([*command, *frozen]) == 0
    return folder / "model"


def test_training_writes_a_card_and_metrics_and_no_pickle(trained):
    metrics = json.loads((trained / "metrics.json").read_text())
    assert metrics["train_questions"] + metrics["validation"]["questions"] == 40
    assert f"{metrics['validation']['accuracy']:.1%}" in (trained / "README.md").read_text(encoding="utf-8")
    assert {file.suffix for file in trained.iterdir()} == {".json", ".md", ".py", ".safetensors"}


def test_the_papers_preset_trains_on_questions_and_is_pushed(tiny_config, prose_questions, tmp_path, monkeypatch):
    (tmp_path / "q.jsonl").write_text("".join(json.dumps(q.to_record()) + "\n" for q in prose_questions[:20]))
    steps = []
    monkeypatch.setattr("hf_lld.io.hub.announce_push", lambda *_: steps.append((tmp_path / "model").exists()))
    monkeypatch.setattr("hf_lld.io.hub.push_folder", lambda folder, name, **_: steps.append((folder, name)))
    command = ["train-insertion", str(tmp_path / "q.jsonl"), "--output-dir", str(tmp_path / "model"), "--epochs", "1"]
    assert main([*command, "--preset", "paper", "--encoder", tiny_config().encoder, "--push-to-hub", "me/slots"]) == 0
    config = json.loads((tmp_path / "model" / "config.json").read_text())
    assert (config["language_model"], config["embedding_size"], config["hidden_heads"]) == (None, 32, 16)
    assert steps == [False, (str(tmp_path / "model"), "me/slots")]


def test_a_broken_question_is_named_and_the_rest_are_answered(trained, tmp_path, capsys):
    good = [{**tiny.question(slots, "B").to_record(), "id": f"q{slots}"} for slots in (4, 2)]
    lines = [json.dumps(good[0]), '{"context": "[B] One. [A]", "sentence": "Two."}', json.dumps(good[1])]
    (tmp_path / "q.jsonl").write_text("\n".join(lines))

    status = main(["insert", str(tmp_path / "q.jsonl"), "--output", str(tmp_path / "a.jsonl"), "--model", str(trained)])

    first, broken, last = map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())
    printed = capsys.readouterr()
    assert status == 1
    assert broken["error"].startswith("Question 2 (line 2): the markers are out of order")
    assert broken["error"] in printed.err
    assert [(record["id"], len(record["probabilities"])) for record in (first, last)] == [("q4", 4), ("q2", 2)]
    assert f"({[first['slot'], last['slot']].count('B')} of 2;" in printed.out


def test_one_passage_is_printed(trained, capsys):
    assert (
        main(["insert", "--passage", "First rain. Third sun.", "--sentence", "Second.", "--model", str(trained)]) == 0
    )
    printed = capsys.readouterr().out
    assert ">> Second. <<" in printed
    assert printed.count("%") == 4
    assert "Fit: " in printed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_document_changes_by_the_sentence_alone(trained, tmp_path, encoding):
    text = "# Jo’s rain\r\n\r\nFirst rain fell on the café. It needs [A]\r\nand [B].  \r\n\r\n```\r\nA b. C d.\r\n```"
    source, output = tmp_path / "in.md", tmp_path / "out.md"
    source.write_bytes(text.encode(encoding))
    command = ["insert", "--document", str(source), "--sentence", "Né so.", "--output", str(output)]
    assert main([*command, "--model", str(trained)]) == 0
    places = [("First", "Né so. First"), ("café. ", "café. Né so. "), ("[B].", "[B]. Né so.")]
    assert output.read_bytes() in [text.replace(*place).encode(encoding) for place in places]


@pytest.fixture(scope="module")
def doubter(tiny_config, tmp_path_factory):
    """A model that finds that no sentence fits."""
    folder = tmp_path_factory.mktemp("doubter")
    tiny.random_model(tiny_config(fit_weights=[0.0, 0.0, 0.0, -1.0])).save_pretrained(folder)
    return str(folder)


def test_a_document_is_left_alone_unless_the_sentence_is_forced(doubter, tmp_path, capsys):
    source, output = tmp_path / "in.md", tmp_path / "out.md"
    source.write_bytes(b"# Rain\r\n\r\nFirst rain. Third sun.")
    command = [
        "insert",
        "--document",
        str(source),
        "--sentence",
        "Second.",
        "--output",
        str(output),
        "--model",
        doubter,
    ]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert output.read_bytes() == source.read_bytes()
    assert "so it was left out" in printed and "Add --force" in printed and "an unchanged copy" in printed

    assert main([*command, "--force"]) == 0
    assert b"Second." in output.read_bytes()
    assert "--force" not in capsys.readouterr().out


@pytest.mark.parametrize("force", [False, True])
def test_a_passage_is_left_alone_unless_the_sentence_is_forced(doubter, capsys, force):
    command = ["insert", "--passage", "First rain. Third sun.", "--sentence", "Second.", "--model", doubter]
    assert main([*command, "--force"] if force else command) == 0
    printed = capsys.readouterr().out
    assert (">> Second. <<" in printed) == force
    assert ("Left out 1 sentence. Add --force to insert every sentence anyway." in printed) != force


def test_a_section_is_searched_and_its_likeliest_places_are_shown(trained, tmp_path, capsys):
    (tmp_path / "in.md").write_text("# Rain\n\nFirst rain.\n\n# Snow\n\nFirst snow. Third sun.\n")
    command = ["insert", "--document", str(tmp_path / "in.md"), "--sentence", "Second.", "--section", "snow"]
    assert main([*command, "--model", str(trained)]) == 0
    shown = {line.partition("%  ")[2] for line in capsys.readouterr().out.splitlines() if ">><<" in line}
    assert shown == {"Line 7: ¶ >><< First snow.", "Line 7: First snow. >><< Third sun.", "Line 7: Third sun. >><< ¶"}


def test_a_sentence_that_the_documents_encoding_lacks_is_refused(tmp_path, capsys):
    (tmp_path / "in.txt").write_bytes("The café is shut. We went home.".encode("cp1252"))
    assert main(["insert", "--document", str(tmp_path / "in.txt"), "--sentence", "Go → there."]) == 1
    assert "cp1252, which has no '→'" in capsys.readouterr().err


def test_a_gapped_text_is_answered_and_marked(trained, tmp_path, capsys):
    record = {"context": "First rain. [A] Third sun. [B]", "sentences": tiny.paragraphs(1)[0].split(". ")[:3]}
    (tmp_path / "q.jsonl").write_text(json.dumps({**record, "answers": [None, "A", 1]}))
    assert main(["insert", str(tmp_path / "q.jsonl"), "--output", str(tmp_path / "a"), "--model", str(trained)]) == 0
    answer = json.loads((tmp_path / "a").read_text())
    assert sorted(answer["slots"], key=str) == ["A", "B", None]
    assert answer["answers"] == [None, "A", "B"]
    assert f"({sum(map(operator.eq, answer['slots'], answer['answers']))} of 3;" in capsys.readouterr().out


@pytest.mark.parametrize("name", ["q.jsonl", "q.txt", "q.csv"])
def test_made_questions_can_be_answered(trained, tmp_path, name, capsys):
    common = ["--model", str(trained)]
    command = ["make-questions", str(trained.parent / "prose.txt"), "--output", str(tmp_path / name)]
    assert main([*command, "--min-probability", "0.51", "--max-questions", "2", *common]) == 0
    assert main(["insert", str(tmp_path / name), *common]) == 0
    assert "Accuracy: 100.0% (2 of 2;" in capsys.readouterr().out


def test_a_worksheet_has_its_key_at_the_end(trained, tmp_path):
    command = ["make-questions", str(trained.parent / "prose.txt"), "--output", str(tmp_path / "q.md")]
    assert main([*command, "--min-probability", "0", "--max-questions", "4", "--model", str(trained)]) == 0
    questions, key = (tmp_path / "q.md").read_text().split("# Answer key")
    assert questions.count("## Question") == 4
    assert sorted(key.split()[1::2]) == ["A", "B", "C", "D"]


def test_misplaced_sentences_are_printed_and_written(trained, tmp_path, capsys):
    command = ["misplaced", str(trained.parent / "prose.txt"), "--output", str(tmp_path / "moves"), "--top", "2"]
    assert main([*command, "--model", str(trained)]) == 0
    first, second = map(json.loads, (tmp_path / "moves").read_text().splitlines())
    assert first["probability"] >= second["probability"] > 0
    assert capsys.readouterr().out.startswith(f"1. Line {first['line']}: {first['sentence']}\n   Perhaps better on ")


def test_the_display():
    text = format_answer(
        parse_question("One. Two.", "New."),
        {"slot": "B", "probabilities": [0.1, 0.75, 0.15], "fit": 0.25, "notices": ["Hm."]},
    )
    assert text.splitlines() == [
        "One. >> New. << Two.",
        "",
        "A ##                    10%  at the start",
        "B ###############       75%  after: One.",
        "C ###                   15%  after: Two.",
        "",
        "Fit: 25% Hm.",
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("insert --passage Hello.", "both --passage and --sentence"),
        ("insert --passage [A] --sentence Hi.", "one marker"),
        ("insert --passage prose.txt --sentence Hi.", "Use --document prose.txt"),
        ("insert --document prose.txt", "both --document and --sentence"),
        ("insert --document prose.txt --sentence Hi. --output prose.txt", "replace the input"),
        ("insert --document essay.docx --sentence Hi.", "Save it as .txt or .md"),
        ("insert --document prose.txt --sentence Hi. --section Bees", "no heading is 'Bees'"),
        ("insert prose.txt --section Bees", 'a "section" field'),
        ("misplaced missing.md", "Cannot read missing.md"),
        ("make-questions prose.txt --output new.pdf", ".md for a worksheet"),
        ("insert missing.jsonl", "no file"),
        ("insert prose.txt", 'no "sentence" column'),
        ("insert prose.txt --output prose.txt", "replace the input"),
        ("insert prose.txt --output .", "is a folder"),
        ("train-insertion prose.txt --output-dir .", "not empty"),
        ("train-insertion prose.txt --output-dir new --epochs 0", "epochs must be positive"),
        ("train-insertion prose.txt --output-dir new --validation-share 1", "between 0 and 1"),
        ("train-insertion prose.txt --output-dir new --encoder ./nowhere", "nowhere"),
    ],
)
def test_bad_input_gets_one_line(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prose.txt").write_text("\n\n".join(tiny.paragraphs(3)))
    assert main(command.split()) == 1
    assert message in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "new").exists()
