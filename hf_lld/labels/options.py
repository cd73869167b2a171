"""These options say how to read a user's table. The module is light to import, for the command line."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class ReadingOptions:
    """Each field is the flag of the same name. A column is a name or a dotted path.

    Args:
        text_column: The columns of the texts, in order. If there are none, they are found by name or by content.
        label_column: The column of the labels, or one for each tag or annotator. If there is none, it is found too.
        id_column: The column by which reviews find their rows, and annotators' answers their text.
        classes: The allowed classes, to which decorated answers are mapped. If there are none, any label is a class.
        minus_one_is_label: Whether -1 is a class rather than the mark of an unlabelled row. `None` leaves it open.
        encoding: The file's encoding. If there is none, it is found from the bytes.
        label_separator: What stands between a row's tags.
        annotator_column: The column that says who gave each label. Several are each annotator's column of labels.
        second_opinion: The column of a model's, a rule's or a person's answers.
        fill: Whether unlabelled rows will be given a label, so that it must be clear whether -1 marks them.
    """

    text_column: Sequence[str] = ()
    label_column: Sequence[str] = ()
    id_column: str | None = None
    classes: Sequence[str] = ()
    minus_one_is_label: bool | None = None
    encoding: str | None = None
    label_separator: str | None = None
    annotator_column: Sequence[str] = ()
    second_opinion: str | None = None
    fill: bool = False

    def __post_init__(self) -> None:
        """Turn each option that takes several names into a tuple, since a caller may pass one name or `None`."""
        for option in ("text_column", "label_column", "classes", "annotator_column"):
            names = getattr(self, option)
            as_tuple = (names,) if isinstance(names, str) else tuple(names or ())
            object.__setattr__(self, option, as_tuple)

    def flags(self) -> list[str]:
        """Return the command-line arguments that read a table in the same way."""
        arguments: list[str] = []
        if self.minus_one_is_label is False:
            arguments.append("--no-minus-one-is-label")
        for name, setting in asdict(self).items():
            flag = f"--{name.replace('_', '-')}"
            if setting is True:
                arguments.append(flag)
            elif isinstance(setting, tuple):
                for value in setting:
                    arguments += _flag_with_value(flag, value)
            elif setting:
                arguments += _flag_with_value(flag, setting)
        return arguments


def _flag_with_value(flag: str, value: str) -> list[str]:
    """Return the arguments that set a flag. A value that looks like a flag itself is joined to it with `=`."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
