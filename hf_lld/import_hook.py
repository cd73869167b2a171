"""Putting work off until transformers is imported, which takes seconds and which many uses never need."""

import sys
from collections.abc import Callable, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

_waiting: list[Callable[[], object]] = []
_importing: list[str] = []


def after_transformers(work: Callable[[], object]) -> None:
    """Do `work` now if transformers has been imported, and else as soon as it is."""
    _waiting.append(work)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    _work_if_ready()


def _work_if_ready() -> None:
    # If a module of ours imported transformers, it must finish first: the work may import that very module.
    if "transformers" in sys.modules and not _importing and _Finder in sys.meta_path:
        sys.meta_path.remove(_Finder)
        while _waiting:
            _waiting.pop(0)()


class _Finder:
    """Finds transformers and our modules where the other finders do, and has `_Loader` load them."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "transformers" and not name.startswith("hf_lld."):
            return None
        later = sys.meta_path[sys.meta_path.index(_Finder) + 1 :]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec and spec.loader:
            spec.loader = _Loader(spec.loader)
        return spec


class _Loader(Loader):
    """Stands in for a module's own loader until the module runs, to learn when it has finished."""

    def __init__(self, own: Loader) -> None:
        self.own = own

    def __getattr__(self, name: str) -> object:
        return getattr(self.own, name)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self.own
        _importing.append(name := module.__name__)
        try:
            self.own.exec_module(module)
        finally:
            _importing.remove(name)
        _work_if_ready()
