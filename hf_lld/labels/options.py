"""How to read a user's table. Light to import, for the command line."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class ReadingOptions:
    """Each field is the flag of the same name.

    Args:
        text_column: Found by its name, or else by its content, if not given.
        label_column: Found likewise.
        minus_one_is_label: Whether -1 is a class rather than the mark of an unlabelled row.
        encoding: Needed only for encodings other than UTF-8, UTF-16, UTF-32 and Windows-1252.
    """

    text_column: str | None = None
    label_column: str | None = None
    minus_one_is_label: bool = False
    encoding: str | None = None

    def flags(self) -> list[str]:
        """The flags that read a table in the same way."""
        flags = []
        for name, value in asdict(self).items():
            if value:
                flags += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
        return flags
