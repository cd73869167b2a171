"""One class a row, written as a list with a single 1."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_lld.errors import InputError
from hf_lld.labels.classes import label_ids, numbered_classes
from hf_lld.labels.kinds.lists import ListFormat, items_of
from hf_lld.wording import listed

# A few rows without any mark are unlabelled. More of them say that no tag applies.
MOST_UNMARKED = 0.1


def are_exclusive(marks: Sequence[Sequence[object] | None]) -> bool:
    """Whether rows with these marks have one class each. `None` is a row that is known to have no label."""
    counts = [len(own) for own in marks if own is not None]
    return max(counts, default=0) == 1 and counts.count(0) <= MOST_UNMARKED * len(counts)


@dataclass(frozen=True)
class OneHot:
    """`names` has the class of each position in the lists."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, cells: Sequence[object], classes: Sequence[str], source: str) -> "OneHot | None":
        """If the cells are one-hot. The positions are their own names, unless the user named the `classes`."""
        list_format = ListFormat.of(cells)
        if not list_format.width:
            return None
        if not are_exclusive([list_format.entries(cell, f"Row {row} of {source}") for row, cell in enumerate(cells)]):
            return None
        positions = range(list_format.width)
        named = numbered_classes(positions, classes)
        return cls(tuple(named.get(position, str(position)) for position in positions))

    def name_in(self, cell: object) -> str | None:
        """The class that a cell marks, if it is such a list."""
        entries = items_of(cell) or []
        if len(entries) != len(self.names) or entries.count(1) != 1 or entries.count(0) != len(entries) - 1:
            return None
        return self.names[entries.index(1)]

    def cell(self, name: str, like: object) -> object:
        """The list for a class, in the form of another row's."""
        [position] = label_ids([name], self.names).tolist()
        if position < 0:
            raise InputError(
                f"The labels are one-hot lists, which have no place for the reviewed class {name!r}. "
                f"Use one of {listed(self.names)}, or make every list longer."
            )
        return ListFormat(width=len(self.names)).cell([position], like, like)
