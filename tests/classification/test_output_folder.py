import subprocess
import sys

import pytest

from hf_lld.classification.output_folder import OutputFolder
from hf_lld.errors import InputError

HOLD = """
import sys
from filelock import FileLock
with FileLock(sys.argv[1]):
    print(flush=True)
    input()
"""


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("begun", [False, True])
def test_a_second_run_is_turned_away_and_harms_nothing(tmp_path, resume, begun):
    with OutputFolder(tmp_path / "out", {}, resume=False) as first:
        if begun:
            first.begin()
        for _ in range(2):
            with pytest.raises(InputError, match="Another run is using"), OutputFolder(tmp_path / "out", {}, resume):
                pass
        first.begin()
        with first.results() as results:
            (results / "config.json").write_text("{}")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["config.json"]


def test_a_killed_run_leaves_no_lock(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    command = [sys.executable, "-c", HOLD, tmp_path / "checkpoints/run.lock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(InputError, match="Another run"), OutputFolder(tmp_path, {}, resume=True):
            pass
        holder.kill()
    with OutputFolder(tmp_path, {}, resume=False) as folder:
        assert folder.last_checkpoint() is None


def test_a_run_that_never_began_leaves_nothing_and_takes_nothing(tmp_path):
    with OutputFolder(tmp_path / "new/out", {}, resume=False):
        pass
    assert not list(tmp_path.iterdir())
    (tmp_path / "checkpoints").mkdir()
    (tmp_path / "checkpoints/mine.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"), OutputFolder(tmp_path, {}, resume=True):
        pass
    assert [path.name for path in tmp_path.rglob("*")] == ["checkpoints", "mine.txt"]


def test_a_record_from_before_there_was_a_metric_means_accuracy(tmp_path):
    with OutputFolder(tmp_path, {}, resume=False) as folder:
        folder.begin()
    with pytest.raises(InputError, match="different metric"), OutputFolder(tmp_path, {"metric": "macro_f1"}, True):
        pass
