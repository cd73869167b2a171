import time

import pytest

from hf_lld import distributed


@pytest.mark.parametrize(("world_size", "pauses"), [("1", 0), ("2", 1)])
def test_only_a_launched_process_pauses_at_exit_and_only_once(monkeypatch, world_size, pauses):
    registered = []
    monkeypatch.setenv("WORLD_SIZE", world_size)
    monkeypatch.setattr("atexit.register", lambda *call: registered.append(call))
    distributed._pause_at_exit.cache_clear()
    for _ in range(2):
        with distributed.sharing_work():
            pass
    assert registered == [(time.sleep, distributed.EXIT_PAUSE_SECONDS)] * pauses
