"""Each tutorial runs as its page says, on the whole sample and the real models, and prints what the page shows."""

import io
import re
import shlex
import socket
import subprocess
import sys
from collections import deque
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from benchmarks.support.live import running_review
from hf_lld.cli.main import main
from tests.cli.commands import read_csv

ROOT = Path(__file__).resolve().parents[1]
GOLD = [row["gold"] for row in read_csv(ROOT / "hf_lld/data/sample/train.csv")]
ENCODER = "intfloat/e5-small-v2"

# A fenced block with its language, or a quotation from the review page.
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```|^> ([^\n]*)", re.MULTILINE | re.DOTALL)
# A figure stands alone, unlike the digits of "F1", "t5" or "127.0.0.1".
FIGURE = re.compile(r"(?<![\w.:])(\d+(?:\.\d+)?%?)(?!\w|\.\d)")
# The encoder's 8-bit arithmetic and bfloat16 differ between CPUs, and so then do the queue and the trained weights.
POINTS_OF_TOLERANCE = 5
SHARE_OF_TOLERANCE = 0.2
ROWS_OF_TOLERANCE = 1
# These counts are the sizes of the files and of the reader's work, which are the same on any CPU.
EXACT_COUNTS = {"480", "440", "160", "40", "8"}


def squeezed(line):
    """Remove the spacing and the bars, whose lengths follow the figures."""
    return " ".join(line.replace("#", "").split())


def is_close(shown, printed, points):
    if shown.endswith("%") != printed.endswith("%"):
        return False
    if shown.endswith("%"):
        return abs(float(shown[:-1]) - float(printed[:-1])) <= points
    if shown in EXACT_COUNTS:
        return shown == printed
    return abs(float(shown) - float(printed)) <= max(SHARE_OF_TOLERANCE * float(shown), ROWS_OF_TOLERANCE)


def is_same_line(shown, printed, points):
    """Say whether a printed line has the words of the shown one, and nearly its figures. "..." stands for anything."""
    parts = FIGURE.split(squeezed(shown))
    words, figures = parts[::2], parts[1::2]
    pattern = r"(\d+(?:\.\d+)?%?)".join(re.escape(part).replace(r"\.\.\.", ".*") for part in words)
    match = re.fullmatch(pattern, squeezed(printed))
    return bool(match) and all(is_close(*pair, points) for pair in zip(figures, match.groups(), strict=True))


def assert_shows(shown, printed, points=POINTS_OF_TOLERANCE):
    """Check that the shown lines were printed in that order. Progress bars and notices may come between them."""
    remaining = iter(printed.splitlines())
    for line in shown.splitlines():
        if line not in ("", "..."):
            is_found = any(is_same_line(line, other, points) for other in remaining)
            assert is_found, f"The page shows:\n{line}\nThe run printed:\n{printed}"


@contextmanager
def terminal():
    """Collect standard output and standard error in the order in which a reader sees them."""
    with redirect_stdout(io.StringIO()) as screen, redirect_stderr(screen):
        yield screen


def output_of(words):
    if words[0] == "python":
        done = subprocess.run([sys.executable, "-u", *words[1:]], stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == 0, done.stdout.decode()
        return done.stdout.decode()
    assert words[0] == "hf-lld"
    with terminal() as screen:
        status = main(words[1:])
    assert status == 0, screen.getvalue()
    return screen.getvalue()


class Reader:
    """Follows a tutorial. Each method takes the page's next block, and does with it what a reader would."""

    def __init__(self, text, points):
        self.blocks = deque((kind or "quotation", code or quotation) for kind, code, quotation in BLOCK.findall(text))
        self.points = points

    def take(self, kind):
        next_kind, content = self.blocks.popleft()
        assert next_kind == kind, content
        return content

    def take_command(self):
        """Return the words of a console block's command, and the output that the page shows for it."""
        command, _, shown = self.take("console").replace("\\\n", "").partition("\n")
        return shlex.split(command.removeprefix("$ ")), shown

    def run_setup(self):
        for line in self.take("bash").splitlines():
            output_of(shlex.split(line))

    def run_command(self):
        words, shown = self.take_command()
        assert_shows(shown, output_of(words), self.points)

    def run_python(self):
        """Run a block of code, and return what it printed."""
        with terminal() as screen:
            exec(self.take("python"), {})
        return screen.getvalue()

    def check_python(self):
        printed = self.run_python()
        assert_shows(self.take("text"), printed, self.points)

    def save(self, kind, name):
        Path(name).write_text(self.take(kind), encoding="utf-8")

    def edit(self, name):
        removed, added = (line[1:] for line in self.take("diff").splitlines())
        lines = Path(name).read_text(encoding="utf-8").splitlines()
        lines[lines.index(removed)] = added
        Path(name).write_text("\n".join(lines), encoding="utf-8")

    @contextmanager
    def serving(self):
        """Run a command in a second terminal, from its last shown line until the end of the block."""
        (_, *arguments), shown = self.take_command()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as server:
            try:
                assert_shows(shown, server.stdout.readline())
                yield
            finally:
                server.kill()

    @contextmanager
    def reviewing(self):
        """Run `hf-lld review`, and press Ctrl-C at the end of the block."""
        words, shown = self.take_command()
        assert words[:2] == ["hf-lld", "review"]
        with running_review(words[2:]) as page:
            assert_shows(shown, page.output)
            yield page
            assert page.interrupt() == 0

    def read_notes(self, page):
        findings = page.findings()
        assert_shows(self.take("quotation"), "\n".join(findings["summary"]["notes"] + findings["stopping"]["notes"]))

    def write_cleaned_table(self, page, fill=False):
        assert_shows(self.take("quotation"), page.state("/cleaned", {"fill": fill})["cleaned"]["outcome"])


def decide_rightly(page, rows):
    """A person is slower than the refit, so each row comes from a queue that has learned from all before it."""
    for _ in range(rows):
        page.review(1, GOLD.__getitem__)
        page.findings()


@pytest.fixture
def follow(tmp_path, monkeypatch, hub_model):
    """A function that opens a tutorial in an empty folder. It takes the models that the tutorial downloads."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_DATASETS_CACHE", str(tmp_path / "datasets"))
    # Port 8000 may belong to another program.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]

    @contextmanager
    def follow(name, *models, points=POINTS_OF_TOLERANCE):
        for model in models:
            hub_model(model)
        text = (ROOT / f"docs/tutorials/{name}.md").read_text(encoding="utf-8")
        reader = Reader(text.replace("8000", str(port)), points)
        yield reader
        assert not reader.blocks

    return follow


@pytest.mark.hub
def test_noisy_csv(follow):
    with follow("noisy-csv", ENCODER) as reader:
        reader.run_setup()
        with reader.reviewing() as page:
            decide_rightly(page, 30)
            reader.read_notes(page)
            reader.write_cleaned_table(page)
        reader.check_python()
        reader.run_command()
        reader.run_command()
        reader.check_python()


@pytest.mark.hub
def test_trainer_script(follow):
    # The two accuracies are eight points apart, so with this tolerance the second must be the higher.
    with follow("trainer-script", ENCODER, "sentence-transformers/all-MiniLM-L6-v2", points=4) as reader:
        reader.run_setup()
        reader.save("python", "train.py")
        reader.run_command()
        reader.edit("train.py")
        reader.run_command()

        # The most suspect rows have nearly equal scores, so their order depends on the CPU.
        assert len(reader.run_python().splitlines()) == 3
        issues = read_csv(Path("out/_audit/issues.csv"))[:20]
        most_suspect = {f"{row['label']} -> {row['suggested_label']}: {row['text']}" for row in issues}
        assert set(reader.take("text").splitlines()) <= most_suspect


@pytest.mark.hub
def test_language_model_labels(follow):
    with follow("language-model-labels", ENCODER, "google/flan-t5-base") as reader:
        reader.run_setup()
        assert reader.take("bash") == "pip install openai\n"
        reader.save("python", "serve.py")
        with reader.serving():
            reader.run_command()
        answers = [row for row in read_csv(Path("trial.csv")) if row["llm_label"]]
        recorded = read_csv(Path("sample/llm_labels.csv"))
        assert all(row in recorded for row in answers)

        with reader.reviewing() as page:
            reader.read_notes(page)
            decide_rightly(page, 10)
            reader.read_notes(page)
            decide_rightly(page, 40)
            reader.read_notes(page)
            reader.write_cleaned_table(page)
        reader.check_python()
        reader.run_command()


@pytest.mark.hub
def test_no_labels(follow):
    with follow("no-labels", ENCODER) as reader:
        reader.run_setup()
        with reader.reviewing() as page:
            decide_rightly(page, 40)
            reader.write_cleaned_table(page, fill=True)
        reader.check_python()
        reader.run_command()
        reader.check_python()


@pytest.mark.hub
def test_insert_sentences(follow):
    # The page promises the places, and not the percentages.
    with follow("insert-sentences", "HuggingFaceTB/SmolLM2-135M", points=49) as reader:
        reader.run_command()
        reader.save("markdown", "bees.md")
        reader.run_command()
        assert Path("new.md").read_text(encoding="utf-8") == reader.take("markdown")
        reader.save("markdown", "rivers.md")
        reader.run_command()
        reader.check_python()


def test_every_tutorial_has_a_test():
    for page in (ROOT / "docs/tutorials").glob("*.md"):
        assert f"test_{page.stem.replace('-', '_')}" in globals()


@pytest.mark.parametrize(
    ("printed", "is_same"),
    [
        ("Wrote 480 rows to a.csv, 110 changed: 94.0%", True),
        ("Wrote 479 rows to a.csv, 116 changed: 97.1%", False),
        ("Wrote 480 rows to a.csv, 50 changed: 97.1%", False),
        ("Wrote 480 rows to a.csv, 116 changed: 80.0%", False),
        ("Wrote 480 rows to a.csv, 116 dropped: 97.1%", False),
    ],
)
def test_only_a_figure_that_depends_on_the_cpu_may_differ(printed, is_same):
    assert is_same_line("Wrote 480 rows to ..., 116 changed: 97.1%", printed, POINTS_OF_TOLERANCE) == is_same


def commit_hashes(text):
    """Find words of 7 to 40 hexadecimal digits that have both a letter and a digit."""
    words = re.findall(r"(?<![\w.-])[0-9a-f]{7,40}(?![\w-])", text)
    return [word for word in words if not word.isdecimal() and not word.isalpha()]


def test_no_page_names_a_commit():
    assert commit_hashes("Commit `26cf15b` defaced 1000000 rows, as of e3c5a3f.") == ["26cf15b", "e3c5a3f"]
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *(ROOT / "docs").rglob("*.md")]
    found = {str(page.relative_to(ROOT)): commit_hashes(page.read_text(encoding="utf-8")) for page in pages}
    assert {name: hashes for name, hashes in found.items() if hashes} == {}
