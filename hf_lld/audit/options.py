"""What a user can tell the audit about the errors, and its defaults. Light to import, for the command line."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from hf_lld.errors import InputError
from hf_lld.wording import listed

AUTO = "auto"
# What it stands for, with English texts and with others.
DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# For pairs, an instruction-tuned model joins the encoder, and its name follows the encoder's.
PAIR_ENCODER = f"{DEFAULT_ENCODER}+google/flan-t5-base"
# They hold the user's texts and annotators, which a push of a model must not publish.
AUDIT_FILES = ("issues.csv", "queue.csv", "report.html", "summary.json", "annotators.csv")
ERRORS = ("any", "random", "guess")
EQUAL = "equal"
Shares = str | Mapping[object, float] | Iterable[float]
_SHARE = re.compile(r"[\s,;]*(?:(.+?)\s*[=:]\s*)?(\d*\.?\d+(?:e-?\d+)?)%?(?=[\s,;]|$)")
_EXAMPLE = f"Write them as in spam=0.1,ham=0.9, or write {EQUAL}."


@dataclass(frozen=True)
class Expectations:
    """The arguments of [`audit_labels`] that have these names."""

    errors: str = ERRORS[0]
    class_shares: Shares | None = None
    instructions: str | None = None

    def __post_init__(self) -> None:
        if self.errors not in ERRORS:
            raise InputError(f"errors must be one of {listed(ERRORS)}; got {self.errors!r}.")
        if self.errors == "random" and self.class_shares is not None:
            raise InputError("Class shares are for errors that are not random. Leave out the shares or errors=random.")
        object.__setattr__(self, "instructions", _read_instructions(self.instructions))

    def share_by_name(self, classes: Sequence[str]) -> dict[str, float] | None:
        """The shares, scaled to a sum of 1, under the names that the user gave. Bare numbers follow `classes`."""
        if self.class_shares is None:
            return None
        entries = _entries(self.class_shares, classes)
        if not any(name for name, _ in entries):
            if len(entries) != len(classes):
                raise InputError(f"Got {len(entries)} class shares for the classes {listed(classes)}. {_EXAMPLE}")
            entries = [(name, share) for name, (_, share) in zip(classes, entries, strict=True)]
        shares, total = dict(entries), sum(share for _, share in entries)
        if len(shares) < len(entries) or not all(0 < share < math.inf for share in shares.values()):
            raise InputError(f"Each class needs one share, above 0; got {listed(entries)}. {_EXAMPLE}")
        are_counts = all(share.is_integer() for share in shares.values())
        if not (are_counts or abs(total - 1) <= 0.03 or abs(total - 100) <= 3):
            raise InputError(f"The class shares add up to {total:g}. Give shares of 1, percentages or counts.")
        return {name: share / total for name, share in shares.items()}

    def flags(self, classes: Sequence[str]) -> list[str]:
        """The flags that say the same."""
        flags = [f"--instructions={' '.join(self.instructions.split())}"] if self.instructions else []
        if shares := self.share_by_name(classes):
            return ["--class-shares", ",".join(f"{name}={share:.6g}" for name, share in shares.items()), *flags]
        return flags if self.errors == ERRORS[0] else ["--errors", self.errors, *flags]


def _read_instructions(instructions: str | None) -> str | None:
    """The words themselves, or those of a file."""
    text = str(instructions or "")
    if os.path.isfile(path := os.path.expanduser(text)):
        from hf_lld.io.decoding import read_text

        text = read_text(path)
    elif re.fullmatch(r"\S+\.(txt|md)|\S*[/\\]\S+\.\w+", text, re.IGNORECASE):
        raise InputError(f"There is no file of instructions called {text!r}. Check the path, or give the words.")
    return text.strip() or None


def _entries(shares: Shares, classes: Sequence[str]) -> list[tuple[str, float]]:
    if isinstance(shares, str):
        if shares.strip().lower() == EQUAL:
            return [(name, 1.0) for name in classes]
        if _SHARE.sub("", shares).strip(" ,;"):
            raise InputError(f"Cannot read the class shares {shares!r}. {_EXAMPLE}")
        return [(name, float(share)) for name, share in _SHARE.findall(shares)]
    try:
        # A pandas Series, as from value_counts, is no Mapping.
        pairs = shares.items() if hasattr(shares, "items") else (("", share) for share in shares)
        return [(str(name), float(share)) for name, share in pairs]
    except (TypeError, ValueError):
        raise InputError(f"class_shares must be {EQUAL!r}, a dict of class to share, or a list of shares.") from None
