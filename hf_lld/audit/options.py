"""What a user can tell the audit about the errors, and its defaults. It imports little, for the command line."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hf_lld.errors import InputError
from hf_lld.wording import listed

AUTO = "auto"
# `auto` stands for the first of these with English texts, and for the second with others.
DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# For pairs, an instruction-tuned model joins the encoder, and its name follows the encoder's.
PAIR_ENCODER = f"{DEFAULT_ENCODER}+google/flan-t5-base"
# These files hold the user's texts and annotators, which a push of a model must not publish.
AUDIT_FILES = ("issues.csv", "queue.csv", "report.html", "summary.json", "annotators.csv")
DEFAULT_ERRORS = "any"
ERRORS = (DEFAULT_ERRORS, "random", "guess")
EQUAL = "equal"
Shares = str | Mapping[object, float] | Iterable[float]
# This matches one share, with or without its class's name, as in "spam=0.1", "spam: 10%" or "10".
_SHARE = re.compile(r"[\s,;]*(?:(.+?)\s*[=:]\s*)?(\d*\.?\d+(?:e-?\d+)?)%?(?=[\s,;]|$)")
_FILE_NAME = re.compile(r"\S+\.(txt|md)|\S*[/\\]\S+\.\w+", re.IGNORECASE)
_EXAMPLE = f"Write them as in spam=0.1,ham=0.9, or write {EQUAL}."


@dataclass(frozen=True)
class Expectations:
    """What the user says of the labels' errors. [`audit_labels`] describes its arguments of the same names."""

    errors: str = DEFAULT_ERRORS
    class_shares: Shares | None = None
    instructions: str | None = None

    def __post_init__(self) -> None:
        """Refuse a choice of errors that is unknown or contradicts the shares, and read any file of instructions."""
        if self.errors not in ERRORS:
            raise InputError(f"The argument errors must be one of {listed(ERRORS)}; got {self.errors!r}.")
        if self.errors == "random" and self.class_shares is not None:
            raise InputError(
                "Class shares are for errors that are not random. Leave out the shares, or do not set errors to "
                "'random'."
            )
        if isinstance(self.class_shares, Iterator):
            # The shares are read more than once.
            object.__setattr__(self, "class_shares", list(self.class_shares))
        object.__setattr__(self, "instructions", _read_instructions(self.instructions))

    def share_by_name(self, classes: Sequence[str]) -> dict[str, float] | None:
        """Return the class shares scaled to a sum of 1, under the user's names for the classes, or `None` for none.

        Shares that were given as bare numbers follow the order of `classes`.
        """
        if self.class_shares is None:
            return None
        entries = _names_and_shares(self.class_shares, classes)
        if not any(name for name, _ in entries):
            if len(entries) != len(classes):
                raise InputError(f"Got {len(entries)} class shares for the classes {listed(classes)}. {_EXAMPLE}")
            entries = [(name, share) for name, (_, share) in zip(classes, entries, strict=True)]
        shares = dict(entries)
        if len(shares) < len(entries) or not all(0 < share < math.inf for share in shares.values()):
            raise InputError(f"Each class needs one share, above 0; got {listed(entries)}. {_EXAMPLE}")

        total = sum(shares.values())
        are_counts = all(share.is_integer() for share in shares.values())
        are_fractions = abs(total - 1) <= 0.03
        are_percentages = abs(total - 100) <= 3
        if not (are_counts or are_fractions or are_percentages):
            raise InputError(
                f"The class shares add up to {total:g}. Give shares that add up to 1, percentages, or counts."
            )
        return {name: share / total for name, share in shares.items()}

    def share_count(self, classes: Sequence[str]) -> int:
        """Count the class shares that were given. `equal` gives one for each of the `classes`."""
        if self.class_shares is None:
            return 0
        return len(_names_and_shares(self.class_shares, classes))

    def flags(self, classes: Sequence[str]) -> list[str]:
        """Return the command-line flags that state these expectations for data with these `classes`."""
        flags = []
        shares = self.share_by_name(classes)
        if shares:
            flags += ["--class-shares", ",".join(f"{name}={share:.6g}" for name, share in shares.items())]
        if self.errors != DEFAULT_ERRORS:
            flags += ["--errors", self.errors]
        if self.instructions:
            on_one_line = " ".join(self.instructions.split())
            flags.append(f"--instructions={on_one_line}")
        return flags


def _read_instructions(instructions: str | None) -> str | None:
    """Return the instructions themselves, or the content of the file that they name, or `None` if they are blank."""
    text = str(instructions or "")
    path = os.path.expanduser(text)
    if os.path.isfile(path):
        from hf_lld.io.decoding import read_text

        text = read_text(path)
    elif _FILE_NAME.fullmatch(text):
        raise InputError(
            f"There is no file of instructions called {text!r}. Check the path, or give the instructions as text."
        )
    return text.strip() or None


def _names_and_shares(shares: Shares, classes: Sequence[str]) -> list[tuple[str, float]]:
    """Read class shares in any of their forms as pairs of a name and a number. A bare number gets an empty name."""
    if isinstance(shares, str):
        if shares.strip().lower() == EQUAL:
            return [(name, 1.0) for name in classes]
        unread = _SHARE.sub("", shares).strip(" ,;")
        if unread:
            raise InputError(f"Cannot read the class shares {shares!r}. {_EXAMPLE}")
        return [(name, float(share)) for name, share in _SHARE.findall(shares)]
    try:
        # A pandas Series, as from value_counts, is no Mapping.
        if hasattr(shares, "items"):
            return [(str(name), float(share)) for name, share in shares.items()]
        return [("", float(share)) for share in shares]
    except (TypeError, ValueError):
        raise InputError(f"class_shares must be {EQUAL!r}, a dict of class to share, or a list of shares.") from None
