import json
import os
import shutil
import stat
import subprocess
import sys

import numpy as np
import pytest

from robustci.runtime.checkpoint import Checkpoint
from robustci.runtime.files import write_atomically

SETTINGS = {"n": 3}


@pytest.fixture
def saved(tmp_path):
    checkpoint = Checkpoint(tmp_path / "job", SETTINGS, None)
    checkpoint.save(0, {"x": np.arange(3)})
    return checkpoint


def test_a_call_without_a_seed_goes_on_with_the_saved_one(saved):
    again = Checkpoint(saved.folder, SETTINGS, None)
    assert again.seed == saved.seed
    assert {name: x.tolist() for name, x in again.load(0).items()} == {"x": [0, 1, 2]}
    assert again.load(1) is None


def test_refusals(saved):
    with pytest.raises(ValueError, match=r"different n \(3 then, 4 now\)"):
        Checkpoint(saved.folder, {"n": 4}, None)
    (saved.folder / "manifest.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="newer robustci"):
        Checkpoint(saved.folder, SETTINGS, None)


def test_any_changed_character_of_the_manifest_is_refused(saved):
    path = saved.folder / "manifest.json"
    data = path.read_bytes()
    for at in range(len(data)):
        for bits in (1, 3):
            path.write_bytes(data[:at] + bytes([data[at] ^ bits]) + data[at + 1 :])
            if not data[at : at + 1].isspace():
                with pytest.raises(ValueError, match=r"damaged|newer"):
                    Checkpoint(saved.folder, SETTINGS, None)


def test_a_later_release_goes_on(saved, monkeypatch):
    monkeypatch.setattr("robustci.runtime.checkpoint.__version__", "99.0")
    assert Checkpoint(saved.folder, SETTINGS, None).load(0)["x"].tolist() == [0, 1, 2]


def test_tasks_without_a_manifest_are_refused(saved):
    (saved.folder / "manifest.json").unlink()
    with pytest.raises(ValueError, match="no manifest"):
        Checkpoint(saved.folder, SETTINGS, 0)


def test_a_task_from_another_job_or_place_is_not_used(saved, tmp_path):
    other = Checkpoint(tmp_path / "other", SETTINGS, 1)
    shutil.copy(saved.folder / "task-000000.npz", other.folder)
    shutil.copy(saved.folder / "task-000000.npz", saved.folder / "task-000001.npz")
    assert other.load(0) is None
    assert saved.load(1) is None


def test_a_damaged_task_is_whole_or_absent(saved):
    path = saved.folder / "task-000000.npz"
    data = path.read_bytes()
    for at in range(len(data)):
        for damaged in (data[:at], data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]):
            path.write_bytes(damaged)
            result = saved.load(0)
            assert result is None or result["x"].tolist() == [0, 1, 2]


def test_damage_to_the_header_of_a_long_array_is_noticed(saved):
    saved.save(0, {"x": np.arange(9000.0)})
    path = saved.folder / "task-000000.npz"
    path.write_bytes(path.read_bytes().replace(b"<f8", b"<f4"))
    assert saved.load(0) is None


def test_a_task_is_never_unpickled(saved):
    saved.save(0, {"x": np.array([print], object)})
    assert saved.load(0) is None


def test_old_drafts_are_cleared(saved):
    for name in ("old", "new"):
        (saved.folder / f".writing-{name}").mkdir()
    os.utime(saved.folder / ".writing-old", (0, 0))
    saved.tidy()
    assert [path.name for path in saved.folder.glob(".writing-*")] == [".writing-new"]


def test_the_next_save_clears_a_killed_writers_draft_and_no_other(tmp_path):
    code = """
import sys
from robustci.runtime.files import write_atomically
with write_atomically(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""
    mine, path = tmp_path / ".writing-notes", tmp_path / "agent"
    mine.mkdir()
    os.utime(mine, (0, 0))

    def entries_after_a_save():
        with write_atomically(path):
            pass
        return len(list(tmp_path.iterdir()))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path], **pipes) as writer:
        writer.stdout.readline()
        assert entries_after_a_save() == 3
        writer.kill()
    assert entries_after_a_save() == 2
    assert mine.exists()


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot sync a folder")
def test_the_file_is_synced_before_it_appears_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "new", []
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((stat.S_ISDIR(os.fstat(fd).st_mode), path.exists()))
    )
    with write_atomically(path):
        pass
    assert synced == [(False, False), (True, True)]


def test_a_read_only_file_is_refused_by_name(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="kept' is read-only"), write_atomically(path):
        pass
    assert path.read_bytes() == b"old"


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")

    def write():
        with write_atomically(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [item.read_bytes() for item in tmp_path.iterdir()] == [b"old"]
    with pytest.raises(ValueError, match="Name a file"), write_atomically(tmp_path):
        pass
