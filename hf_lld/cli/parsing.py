"""A parser in which no repeated flag keeps only its last value."""

import argparse
from collections.abc import Sequence
from typing import Any


class Parser(argparse.ArgumentParser):
    """A flag that takes a list adds up when it is repeated. One that takes a single value refuses another."""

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
                raise argparse.ArgumentError(self, f"takes one value, and was given {earlier!r} and {values!r}")
        self._stored_in = namespace
        setattr(namespace, self.dest, values)
