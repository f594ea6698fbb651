import subprocess
import sys

import pytest

from d2faster import D2FasterError, partial_files
from d2faster.files import replacing, write_atomically

WRITER = """
import pathlib, sys
from d2faster.files import replacing
with replacing(pathlib.Path(sys.argv[1])) as partial:
    partial.write_text("slow")
    print(flush=True)
    sys.stdin.read()
"""


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def writer(tmp_path):
    """Another process, in the middle of writing slow.txt."""
    command = [sys.executable, "-c", WRITER, tmp_path / "slow.txt"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def test_the_next_write_removes_what_a_killed_writer_left(writer, tmp_path):
    writer.kill()
    writer.wait()
    (tmp_path / f".{'0' * 32}.partial").touch()  # as version 0.1 left them, without a lock
    (tmp_path / ".download.partial").touch()
    assert len(names(tmp_path)) == 4
    write_atomically(tmp_path / "other.txt", b"")
    assert names(tmp_path) == [".download.partial", "other.txt"]


def test_a_living_writer_is_left_alone(writer, tmp_path):
    write_atomically(tmp_path / "slow.txt", b"quick")
    writer.communicate()
    assert (writer.returncode, names(tmp_path), (tmp_path / "slow.txt").read_text()) == (0, ["slow.txt"], "slow")


def test_without_locks_writing_works_and_nothing_is_removed(writer, tmp_path, monkeypatch):
    def unsupported(file):
        raise OSError("Function not implemented")

    monkeypatch.setattr(partial_files, "_lock", unsupported)
    before = names(tmp_path)
    write_atomically(tmp_path / "other.txt", b"")
    assert names(tmp_path) == [*before, "other.txt"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(D2FasterError, match="No space"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError("No space")
    assert (names(tmp_path), path.read_text()) == (["file"], "old")
