import gzip
import json
from collections import Counter

import pytest

from hf_lld.corpora.arxiv import arxiv_questions, read_abstracts
from hf_lld.errors import InputError

SENTENCES = [
    f"We report the {word} result of a long and slow study of stars." for word in ["ab", "cd", "ef", "gh", "ij", "kl"]
]
ABSTRACT = " ".join(SENTENCES)


def record(identifier="1", categories="astro-ph.GA cs.LG", abstract=ABSTRACT):
    return {"id": identifier, "categories": categories, "abstract": abstract}


def test_questions_differ_restore_the_abstract_and_have_balanced_answers():
    wrapped = record(abstract="  " + ABSTRACT.replace("long ", "long\n") + "\n")
    questions = list(arxiv_questions([wrapped], questions_per_abstract=12))
    assert len(set(questions)) == 12
    assert {question.filled(question.answer) for question in questions} == {ABSTRACT}
    assert Counter(question.answer for question in questions) == dict.fromkeys(range(4), 3)


@pytest.mark.parametrize(
    "changes",
    [
        {"abstract": " ".join(SENTENCES[:4]).replace("stars", "stars " * 9 + "now")},
        {"abstract": "It is. " * 6},
        {"abstract": ABSTRACT + " So $x^2$ holds."},
        {"categories": "math.CO astro-ph.GA"},
    ],
)
def test_the_papers_filters(changes):
    assert list(arxiv_questions([record(**changes)])) == []


def test_splits_share_no_abstract_whatever_the_seed():
    records = [record(str(number)) for number in range(100)]
    sources = [
        {question.source for question in arxiv_questions(records, split=split, seed=seed)}
        for seed, split in enumerate(["train", "validation", "test"])
    ]
    assert all(sources)
    assert sum(map(len, sources)) == len(set().union(*sources)) == 100


def test_files_are_streamed_and_damage_is_located(tmp_path):
    path = tmp_path / "snapshot.jsonl.gz"
    path.write_bytes(gzip.compress(json.dumps(record()).encode() + b"\n{broken\n"))
    records = read_abstracts(path)
    assert next(records) == record()
    with pytest.raises(InputError, match="line 2"):
        next(records)


def test_the_official_snapshot_format_is_read(shared_data):
    questions = list(arxiv_questions(read_abstracts(shared_data / "arxiv" / "snapshot_sample.jsonl"), categories=None))
    assert questions
    assert all("\n" not in "".join(question.parts) for question in questions)
