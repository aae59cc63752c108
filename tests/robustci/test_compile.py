"""The disk cache, tried on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import robustci

# The formula is in another file than the entry point, which is what numba's own cache misses.
CODE = """
import numpy as np
from robustci.methods.empirical_bernstein import _fill
out = np.empty((3, 1))
_fill(np.array([[8.0], [0], [0], [0]]), 2 / np.e, 1.0, out)
print(round(3 * out[1, 0], 9))
"""


@pytest.fixture
def copy(tmp_path):
    source = Path(robustci.__file__).parent
    shutil.copytree(source, tmp_path / "robustci", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def start(folder, **variables):
    env = {k: v for k, v in os.environ.items() if k not in ("NUMBA_CACHE_DIR", "PYTHONPATH")}
    command = [sys.executable, "-B", "-c", CODE]
    return subprocess.Popen(
        command, cwd=folder, env=env | variables, stdout=subprocess.PIPE, text=True
    )


def output(process):
    text = process.communicate()[0]
    assert process.returncode == 0
    return text.splitlines()


def test_two_processes_fill_a_cold_cache_and_an_edited_bound_is_never_served_from_it(copy):
    assert list(map(output, [start(copy), start(copy)])) == [["1.0"], ["1.0"]]
    warm = output(start(copy, NUMBA_DEBUG_CACHE="1"))
    assert "data loaded" in warm[-2]
    assert warm[-1] == "1.0"
    bound = copy / "robustci" / "bounds" / "concentration.py"
    bound.write_bytes(bound.read_bytes().replace(b"7 * span", b"14 * span"))
    assert output(start(copy)) == ["2.0"]


def test_it_runs_where_no_cache_can_be_written(copy):
    # A file in each folder's place stops root too, whom permissions would not.
    blocked = copy / "robustci" / "methods" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA"], str(blocked))
    assert output(start(copy, **homes)) == ["1.0"]
    assert not list(copy.rglob("*.nbi"))
