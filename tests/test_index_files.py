"""An index among real files and processes: moves, links, forks and permissions."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from test_index import library

from d2faster import ImageIndex

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs forks, links and POSIX permissions")


def stored(index):
    with index.searching() as searcher:
        return {record.path: record.label for record in searcher.records}


@pytest.fixture
def files(tmp_path):
    return library(tmp_path / "photos" / "cats", range(2), (80, 100))


@pytest.fixture
def index(files, tmp_path):
    with ImageIndex(tmp_path / "index") as index:
        index.add(files, labels=True)
        yield index


def test_a_renamed_file_keeps_its_record_and_is_no_copy_of_itself(index, files):
    renamed = files[0].rename(files[0].with_name("renamed.png"))
    outcome = index.add(renamed.parent)
    assert (outcome.added, outcome.moved, outcome.unchanged) == (0, 1, 1)
    assert stored(index) == {renamed: "cats", files[1]: "cats"}
    assert index.query(renamed)[0].path == renamed
    assert index.duplicates() == []


def test_identical_files_keep_their_own_labels_in_a_moved_library(index, files, tmp_path):
    index.add(library(tmp_path / "photos" / "bats", [0], (80, 100)), labels=True)
    moved = (tmp_path / "photos").rename(tmp_path / "moved")
    assert index.add(moved).moved == 3
    assert stored(index) == {path: path.parent.name for path in moved.rglob("*.png")}
    assert index.duplicates() == [[moved / "cats" / "000.png", moved / "bats" / "000.png"]]


def test_of_two_new_places_one_takes_the_record(index, files, tmp_path):
    places = [shutil.copy(files[0], tmp_path / name) for name in ("a.png", "b.png")]
    files[0].unlink()
    outcome = index.add(places)
    assert (outcome.moved, outcome.added, index.duplicates()) == (1, 1, [places])


def test_a_file_moved_over_another_replaces_it(index, files):
    files[0].replace(files[1])
    index.add(files[1])
    assert (list(stored(index)), index.query(files[1])[0].path) == ([files[1]], files[1])


@posix_only
def test_a_linked_folder_adds_nothing(index, files, tmp_path):
    (link := tmp_path / "link").symlink_to(files[0].parent)
    assert (index.add(link).added, index.add([files[0].parent, link]).added) == (0, 0)
    assert (list(stored(index)), index.duplicates()) == (files, [])


@posix_only
@pytest.mark.parametrize("similar", [False, True])
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_no_copy(index, files, tmp_path, link, similar):
    link(files[0], tmp_path / "link.png")
    index.add(tmp_path / "link.png")
    assert index.duplicates(similar=similar) == []


@pytest.mark.parametrize("similar", [False, True])
@pytest.mark.parametrize("spoil", [lambda path, _: path.unlink(), lambda path, other: shutil.copy(other, path)])
def test_a_file_that_is_gone_or_changed_is_no_copy(index, files, tmp_path, spoil, similar):
    index.add(twins := [shutil.copy(files[0], tmp_path / name) for name in ("a.png", "b.png")])
    spoil(files[0], files[1])
    assert index.duplicates(similar=similar) == [twins]
    twins[0].unlink()
    assert index.duplicates(similar=similar) == []


def run(script, *arguments):
    """With every library's own threads, whatever this run was told."""
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, env=environment, timeout=120, check=True, stdout=subprocess.PIPE, text=True).stdout


FORKING = """
import multiprocessing, sys
from d2faster import ImageIndex
from d2faster.retrieval.settings import Settings

path, features, *files = sys.argv[1:]
index, context = ImageIndex(path, Settings(features)), multiprocessing.get_context("fork")
index.add(files[0]), index.query(files[0])
parent_has_closed, child_has_added = context.Event(), context.Event()

def work():
    index.add(files[1])
    child_has_added.set()
    parent_has_closed.wait()
    ImageIndex(path).add(files[2])

(worker := context.Process(target=work, daemon=True)).start()
child_has_added.wait(50)
print(index.query(files[1])[0].path)
index.close(), parent_has_closed.set(), worker.join(50)
print(worker.exitcode, index.info()["images"])
"""


@posix_only
@pytest.mark.parametrize("features", ["sift", "screen"])
def test_a_forked_worker_adds_and_nothing_is_lost(tmp_path, features):
    files = library(tmp_path, range(3))
    assert run(FORKING, tmp_path / "index", features, *files).split() == [str(files[1]), "0", "3"]


READ_ONLY = """
import os, sys
from pathlib import Path
from d2faster import D2FasterError, ImageIndex

path, first, second = map(Path, sys.argv[1:4])
folder_mode, owner = int(sys.argv[4]), os.getuid()
with ImageIndex(path) as index:
    index.add(first), index.query(first)  # which imports all that is needed, while it can be read

def may_write(allowed):
    if not owner:  # root ignores permissions
        os.setresuid(0, 0, 0)
    path.chmod(0o644 if allowed else 0o444), path.parent.chmod(0o755 if allowed else folder_mode)
    if not (owner or allowed):
        os.setresuid(65534, 65534, 0)

may_write(False)
print((reader := ImageIndex(path)).query(first)[0].path.name)
try:
    reader.add(second)
except D2FasterError as error:
    print("readonly" in str(error), len(list(path.parent.iterdir())))
may_write(True)
with ImageIndex(path) as index:
    index.add(second)
may_write(False)
print(reader.query(second)[0].path.name)
may_write(True)
"""


@pytest.mark.skipif(sys.platform != "linux" and os.name == "posix" and not os.getuid(), reason="root needs setresuid")
@posix_only
@pytest.mark.parametrize("folder_mode", [0o555, 0o777])
def test_a_read_only_index_is_queried_left_alone_and_followed(folder_mode):
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        Path(folder).chmod(0o755)
        files = library(Path(folder), range(2), (80, 100))
        output = run(READ_ONLY, Path(folder, "a #1? 100%", "index"), *files, str(folder_mode))
    assert output.split() == ["000.png", "True", "1", "001.png"]
