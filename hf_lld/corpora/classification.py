"""Builders for the five corpora of the LLD paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import datasets

from hf_lld.corpora.builder import CorpusBuilder, Record
from hf_lld.corpora.folds import FOLDS, fold_rows
from hf_lld.corpora.sources import read_source
from hf_lld.corpora.trees import tree_phrases
from hf_lld.errors import InputError


@dataclass
class FoldConfig(datasets.BuilderConfig):
    fold: int = 0


@dataclass
class TreebankConfig(datasets.BuilderConfig):
    phrases: bool = True


class ClassificationBuilder(CorpusBuilder):
    class_names: ClassVar[tuple[str, ...]] = ("negative", "positive")

    def _info(self) -> datasets.DatasetInfo:
        label = datasets.ClassLabel(names=list(self.class_names))
        return datasets.DatasetInfo(features=datasets.Features(text=datasets.Value("string"), label=label))


class TenFoldBuilder(ClassificationBuilder):
    """A file of `LABEL text` lines with no standard test set."""

    BUILDER_CONFIG_CLASS = FoldConfig

    def _read_splits(self) -> dict[str, list[Record]]:
        if self.config.fold not in range(FOLDS):
            raise InputError(f"The fold must be a whole number from 0 to {FOLDS - 1}, not {self.config.fold!r}.")
        (file,) = self.source_files
        texts, labels = [], []
        for number, line in _numbered_lines(file):
            label, _, text = line.partition(" ")
            if label not in ("0", "1"):
                raise InputError(f"Line {number} of {file} does not start with 0 or 1. Restore the published file.")
            texts.append(text.strip())
            labels.append(int(label))
        splits = fold_rows(labels, int(self.config.fold))
        return {name: [{"text": texts[row], "label": labels[row]} for row in rows] for name, rows in splits.items()}


class MRBuilder(TenFoldBuilder):
    source_files = ("rt-polarity.all",)


class CRBuilder(TenFoldBuilder):
    source_files = ("custrev.all",)


class SubjBuilder(TenFoldBuilder):
    source_files = ("subj.all",)
    class_names = ("subjective", "objective")


class TreebankBuilder(ClassificationBuilder):
    """Trains on every distinct phrase or on whole sentences, and always evaluates on whole sentences."""

    BUILDER_CONFIG_CLASS = TreebankConfig
    source_files = ("sst/train.txt", "sst/dev.txt", "sst/test.txt")
    class_of_rating: ClassVar[dict[int, int]]

    def _read_splits(self) -> dict[str, list[Record]]:
        splits: dict[str, list[Record]] = {}
        for name, file in zip(("train", "validation", "test"), self.source_files, strict=True):
            if name == "train" and self.config.phrases:
                rated = list({text: rating for tree in _trees(file) for text, rating in tree}.items())
            else:
                rated = [tree[-1] for tree in _trees(file)]
            classes = self.class_of_rating
            splits[name] = [{"text": text, "label": classes[rating]} for text, rating in rated if rating in classes]
        return splits


class SST1Builder(TreebankBuilder):
    class_names = ("very negative", "negative", "neutral", "positive", "very positive")
    class_of_rating: ClassVar[dict[int, int]] = {rating: rating for rating in range(5)}


class SST2Builder(TreebankBuilder):
    class_of_rating: ClassVar[dict[int, int]] = {0: 0, 1: 0, 3: 1, 4: 1}


def _numbered_lines(file: str) -> Iterator[tuple[int, str]]:
    content = read_source(file)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        # MR and Subj: their byte 0x85 is an ellipsis, which as Latin-1 would be a line break.
        text = content.decode("cp1252", "replace")
    return ((number, line.strip()) for number, line in enumerate(text.split("\n"), start=1) if line.strip())


def _trees(file: str) -> Iterator[list[tuple[str, int]]]:
    for number, line in _numbered_lines(file):
        try:
            yield tree_phrases(line)
        except ValueError as error:
            raise InputError(f"Line {number} of {file} is damaged. Restore the published file.") from error
