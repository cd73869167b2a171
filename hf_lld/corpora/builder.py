"""What the corpora's builders share."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import ClassVar

import datasets

from hf_lld.corpora.sources import source_checksum
from hf_lld.errors import InputError
from hf_lld.io.storage import cache_folder

Record = Mapping[str, object]


class CorpusBuilder(datasets.GeneratorBasedBuilder):
    """A builder whose cache is keyed by the content of its source, so that a changed file never gives old rows."""

    # Raise it whenever a builder's rows change.
    VERSION = datasets.Version("1.0.0")
    source_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, **options: object) -> None:
        options.setdefault("cache_dir", str(cache_folder() / "corpora"))
        identity = hashlib.sha256(self._source_identity().encode()).hexdigest()[:16]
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

    def _source_identity(self) -> str:
        return " ".join(map(source_checksum, self.source_files))

    def _read_splits(self) -> Mapping[str, Iterable[Record]]:
        """The rows of each split, in something that can be iterated more than once."""
        raise NotImplementedError

    def _split_generators(self, dl_manager: datasets.DownloadManager) -> list[datasets.SplitGenerator]:
        # `datasets` cannot hold an empty split, and would take a bare list of rows for a list of shards.
        generators = [
            datasets.SplitGenerator(name, {"read_records": records.__iter__})
            for name, records in self._read_splits().items()
            if any(records)
        ]
        if not generators:
            raise InputError(f"The source of {self.dataset_name} has no usable rows. Check the file and the options.")
        return generators

    def _generate_examples(self, read_records: Callable[[], Iterator[Record]]) -> Iterator[tuple[int, Record]]:
        yield from enumerate(read_records())
