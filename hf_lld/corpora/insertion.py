"""Builders for the two corpora of the InsertGNN paper."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import datasets

from hf_lld.corpora.arxiv import PAPER_CATEGORIES, SPLIT_ENDS, arxiv_questions, read_abstracts
from hf_lld.corpora.arxiv_source import abstracts_file, file_checksum
from hf_lld.corpora.builder import CorpusBuilder, Record
from hf_lld.corpora.sources import read_source
from hf_lld.errors import InputError
from hf_lld.insertion.toefl import parse_toefl
from hf_lld.io.decoding import decode
from hf_lld.io.storage import PathLike


@dataclass
class ArxivConfig(datasets.BuilderConfig):
    source: PathLike | None = None
    categories: Sequence[str] = PAPER_CATEGORIES
    questions_per_abstract: int = 4
    max_records: int | None = None
    seed: int = 0


class ToeflBuilder(CorpusBuilder):
    source_files = ("toefl.txt",)

    def _info(self) -> datasets.DatasetInfo:
        return _text_columns("context", "sentence", "answer")

    def _read_splits(self) -> dict[str, list[Record]]:
        (file,) = self.source_files
        return {"test": [question.to_record() for question in parse_toefl(decode(read_source(file), file))]}


class ArxivBuilder(CorpusBuilder):
    BUILDER_CONFIG_CLASS = ArxivConfig

    def __init__(self, source: PathLike | None = None, max_records: int | None = None, **options: object) -> None:
        if max_records is not None and max_records < 1:
            raise InputError(f"max_records must be at least 1, not {max_records}.")
        self.file = abstracts_file(source, max_records)
        super().__init__(max_records=max_records, **options)

    def _source_identity(self) -> str:
        return file_checksum(self.file)

    def _info(self) -> datasets.DatasetInfo:
        return _text_columns("context", "sentence", "answer", "abstract_id")

    def _read_splits(self) -> dict[str, "_ArxivSplit"]:
        return {split: _ArxivSplit(self.file, split, self.config) for split in SPLIT_ENDS}


@dataclass
class _ArxivSplit:
    """Streams its questions, since the whole snapshot's would not fit in memory."""

    file: Path
    split: str
    config: ArxivConfig

    def __iter__(self) -> Iterator[Record]:
        categories = self.config.categories
        categories = [categories] if isinstance(categories, str) else categories
        for question in arxiv_questions(
            islice(read_abstracts(self.file), self.config.max_records),
            split=self.split,
            categories=None if "all" in categories else categories,
            questions_per_abstract=self.config.questions_per_abstract,
            seed=self.config.seed,
        ):
            yield {**question.to_record(), "abstract_id": question.source}


def _text_columns(*names: str) -> datasets.DatasetInfo:
    return datasets.DatasetInfo(features=datasets.Features(dict.fromkeys(names, datasets.Value("string"))))
