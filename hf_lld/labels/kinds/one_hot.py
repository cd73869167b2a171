"""A one-hot label is one class, written as a list of zeros with a single 1."""

from collections.abc import Sequence
from dataclasses import dataclass

from hf_lld.errors import InputError
from hf_lld.labels.cells import items_of
from hf_lld.labels.classes import label_ids, numbered_classes
from hf_lld.labels.kinds.list_format import ListFormat
from hf_lld.wording import listed

# Up to this share of the rows may be all zeros, and count as unlabelled. More of them say that no tag applies.
MOST_ALL_ZEROS = 0.1


def are_exclusive(tags_of_rows: Sequence[Sequence[object] | None]) -> bool:
    """Return whether the rows' tags are really classes: no row has two, and few have none.

    `None` stands for a row that is known to have no label, which does not count.
    """
    counts = [len(tags) for tags in tags_of_rows if tags is not None]
    return max(counts, default=0) == 1 and counts.count(0) <= MOST_ALL_ZEROS * len(counts)


@dataclass(frozen=True)
class OneHot:
    """The format of a column of one-hot lists. `names` has the class of each position in the lists."""

    names: tuple[str, ...]

    @classmethod
    def of(cls, cells: Sequence[object], classes: Sequence[str], source: str) -> "OneHot | None":
        """Return the cells' format if they are one-hot. A position names its class, unless the user named `classes`."""
        list_format = ListFormat.of(cells)
        if not list_format.width:
            return None
        ones = [list_format.entries(cell, f"Row {row} of {source}") for row, cell in enumerate(cells)]
        if not are_exclusive(ones):
            return None
        positions = range(list_format.width)
        named = numbered_classes(positions, classes)
        return cls(tuple(named.get(position, str(position)) for position in positions))

    def name_in(self, cell: object) -> str | None:
        """Return the class at the position of a cell's single 1, or `None` if the cell is no such list."""
        entries = items_of(cell) or []
        if len(entries) != len(self.names) or entries.count(1) != 1 or entries.count(0) != len(entries) - 1:
            return None
        return self.names[entries.index(1)]

    def cell(self, name: str, like: object) -> object:
        """Return the one-hot list for a class, written in the same way as the cell `like`."""
        [position] = label_ids([name], self.names).tolist()
        if position < 0:
            raise InputError(
                f"The labels are one-hot lists, which have no place for the reviewed class {name!r}. "
                f"Use one of {listed(self.names)}, or make every list longer."
            )
        return ListFormat(width=len(self.names)).cell([position], like, like)
