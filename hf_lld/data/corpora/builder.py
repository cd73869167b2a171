"""What the corpora's builders share."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import datasets

from hf_lld.data.corpora.sources import source_checksum
from hf_lld.errors import InputError
from hf_lld.storage import cache_folder

Record = dict[str, Any]


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A builder whose cache is keyed by the content of its source, so that a changed file never gives old rows."""

    # Raise it whenever a builder's rows change.
    VERSION = datasets.Version("1.0.0")
    source_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **options: Any) -> None:
        options.setdefault("cache_dir", str(cache_folder() / "corpora"))
        identity = hashlib.sha256(self._source_identity(options).encode()).hexdigest()[:16]
        super().__init__(dataset_name=type(self).__name__.removesuffix("Builder").lower(), hash=identity, **options)

    def build(self) -> datasets.DatasetDict:
        """Download and prepare the corpus, unless it is in the cache."""
        try:
            self.download_and_prepare()
        except datasets.exceptions.DatasetGenerationError as error:
            if isinstance(error.__cause__, InputError | OSError):
                raise error.__cause__ from None
            raise
        return self.as_dataset()

    def _source_identity(self, options: dict[str, Any]) -> str:
        return " ".join(map(source_checksum, self.source_files))

    def _read_splits(self) -> dict[str, list[Record]]:
        raise NotImplementedError

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        splits = self._read_splits()
        for name, records in splits.items():
            if not records:
                raise InputError(f"The source of {self.dataset_name} has too few usable rows to fill its {name} split.")
        # A tuple, because `datasets` takes a list for shards.
        return [datasets.SplitGenerator(name, {"records": tuple(records)}) for name, records in splits.items()]

    def _generate_examples(self, records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
        yield from enumerate(records)
