import os

import pytest

from hf_lld.cli import audit
from hf_lld.cli.main import main


@pytest.mark.parametrize(("chosen", "expected"), [({}, "64"), ({"LRU_CACHE_CAPACITY": "500"}, "500")])
def test_a_command_starts_with_small_kernel_caches_unless_the_user_chose_a_size(monkeypatch, chosen, expected):
    others = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    seen = {}
    monkeypatch.setattr(os, "environ", others | chosen)
    monkeypatch.setattr(audit, "run", lambda _: seen.update(os.environ))
    assert main(["audit", "rows.csv", "--output-dir", "audit"]) == 0
    assert seen["ONEDNN_PRIMITIVE_CACHE_CAPACITY"] == "64"
    assert seen["LRU_CACHE_CAPACITY"] == expected
