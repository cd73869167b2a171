"""Running the commands in this process, on small files."""

import csv

from hf_lld.cli.main import main

NAMES = ["01", "1", "Spam é"]
AUDIT_FILES = {"issues.csv", "queue.csv", "summary.json", "report.html"}


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def run(*arguments):
    return main([str(argument) for argument in arguments])


def unless_given(defaults, flags):
    """`flags`, after those of the `defaults` that they do not set. A flag cannot be given two values."""
    return [*(word for flag, value in defaults.items() if flag not in flags for word in (flag, value)), *flags]


def training(files, output, *flags):
    basics = {"--model": files / "base", "--learning-rate": 0.02, "--encoder": "none", "--test": files / "test.csv"}
    return ["train", files / "train.csv", "--output-dir", output, *unless_given(basics, flags)]
