"""A parser in which no repeated flag is dropped in silence."""

import argparse
import sys
from collections.abc import Sequence
from typing import Any

_DATA = ("FILE", "TEXT", "REPO_ID")


class Parser(argparse.ArgumentParser):
    """A repeated list adds up. A second file is refused; a second setting wins, with a notice."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)


class _StoreOnce(argparse.Action):
    _stored_in: argparse.Namespace | None = None

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: str | Sequence[object] | None,
        option_string: str | None = None,
    ) -> None:
        # The namespace alone cannot tell a value that was given from the default.
        if self._stored_in is namespace:
            earlier = getattr(namespace, self.dest)
            if self.nargs in ("+", "*") and isinstance(values, list):
                values = [*earlier, *values]
            elif values != earlier:
                problem = f"takes one value, and was given {earlier!r} and {values!r}"
                if self.metavar in _DATA:
                    raise argparse.ArgumentError(self, problem)
                # Scripts override a setting by repeating it.
                print(f"{option_string} {problem}. Using the last.", file=sys.stderr)
        self._stored_in = namespace
        setattr(namespace, self.dest, values)
