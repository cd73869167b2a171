"""Documents on disk, which are written back in the encoding and with the line ends that they had."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from hf_lld.errors import InputError
from hf_lld.insertion.document import Document
from hf_lld.insertion.questions import read_document
from hf_lld.io.decoding import decode_exactly, read_bytes
from hf_lld.io.storage import PathLike, atomic_path

OTHER_FORMATS = (".doc", ".docx", ".epub", ".htm", ".html", ".odt", ".pages", ".pdf", ".rtf")


@dataclass(frozen=True)
class DocumentFile:
    """A document, and the encoding that gives back its file's bytes."""

    document: Document
    encoding: str

    @classmethod
    def read(cls, path: PathLike, encoding: str | None = None) -> "DocumentFile":
        """A `.txt` file is plain text. Any other is Markdown, unless that leaves it without a slot."""
        suffix = Path(path).suffix.lower()
        if suffix in OTHER_FORMATS:
            raise InputError(f"{path} is not plain text or Markdown. Save it as .txt or .md.")
        text, encoding = decode_exactly(read_bytes(path), str(path), encoding)
        try:
            return cls(read_document(text, is_markdown={".txt": False, ".md": True}.get(suffix)), encoding)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def encode(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"The document is in {codecs.lookup(self.encoding).name}, which has no {text[error.start]!r}. "
                "Save it as UTF-8, or change the sentence."
            ) from None

    def write(self, path: PathLike, text: str) -> None:
        with atomic_path(path) as partial:
            partial.write_bytes(self.encode(text))
