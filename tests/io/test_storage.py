import os
from itertools import count
from pathlib import Path

import pytest

from hf_lld.io.storage import atomic_files, require_writable, write_text


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "target").write_text("old")
    (tmp_path / "link").symlink_to("target")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_text() == "new"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    require_writable(tmp_path / "pipe")
    write_text(tmp_path / "pipe", "answer")
    assert os.read(reader, 100) == b"answer" and (tmp_path / "pipe").is_fifo()
    os.close(reader)


def test_files_are_staged_in_a_folder_with_the_usual_rights(tmp_path):
    with atomic_files(tmp_path / "out", last="a") as staging:
        assert staging.stat().st_mode == (tmp_path / "out").stat().st_mode
    assert not list((tmp_path / "out").iterdir())


def write_result(folder, content, names, **options):
    with atomic_files(folder, last="summary", **options) as staging:
        for name in names:
            write_text(staging / name, content)


def files_in(folder):
    return {item.relative_to(folder).as_posix(): item.read_text() for item in folder.rglob("*") if item.is_file()}


def test_a_second_result_replaces_the_first_and_leaves_the_users_files(tmp_path):
    write_result(tmp_path, "old", ["summary", "test/issues", "extra"])
    write_text(tmp_path / "test" / "mine", "mine")
    write_result(tmp_path, "new", ["summary", "test/issues"], outdated=["extra"])
    assert files_in(tmp_path) == {"summary": "new", "test/issues": "new", "test/mine": "mine"}


@pytest.mark.parametrize("failing_move", range(6))
def test_a_failure_at_any_move_leaves_the_first_result_whole(tmp_path, monkeypatch, failing_move):
    names = ["summary", "test/issues", "a"]
    write_result(tmp_path, "old", names)
    moves = count()

    def rename(source, target):
        if next(moves) == failing_move:
            raise PermissionError(source)
        os.rename(source, target)
        visible = {text for name, text in files_in(tmp_path).items() if not name.startswith(".")}
        assert visible != {"old", "new"}

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(PermissionError):
        write_result(tmp_path, "new", names)
    assert files_in(tmp_path) == dict.fromkeys(names, "old")
