"""The file of a saved agent: an uncompressed zip archive, whose members the manual lists.

A policy's state is not stored: the log is replayed.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from robustci.runtime import checks
from robustci.runtime.files import PathLike, write_atomically
from robustci_bandits.live.events import LOGGED, Decisions, are_sound_decisions
from robustci_bandits.live.snapshot import Setup, Snapshot, explaining, require_format
from robustci_bandits.policies.base import BasePolicy

FORMAT = 2
_MEMBERS: dict[str, Any] = {
    "arms": "<i4",
    "rewards": "<f8",
    "features": "<f8",
    "decisions": LOGGED,
    "contexts": "<f8",
}
#: The checksums and sizes of a file's members, by which a change to it is noticed.
Version = tuple[tuple[int, int], ...]


def write(path: PathLike, saved: Snapshot, expected: Version | None) -> Version:
    """Replace the file, unless it has changed from the `expected` version."""
    header = {
        "format": FORMAT,
        **saved.setup.encode(),
        "selections": saved.selections,
        "next_turn": saved.next_turn,
        "pending": saved.pending.tolist(),
        "backlog": saved.backlog.tolist(),
        "booleans": saved.booleans,
    }
    decisions = saved.decisions
    arrays = saved.arms, saved.rewards, saved.features, decisions.rows, decisions.features
    with _locked(Path(path).resolve().parent):
        if expected is not None and _version_on_disk(path) not in (expected, None):
            raise ValueError(
                f"{str(path)!r} has changed since this agent loaded or saved it, and saving would "
                "lose that change. Load it again, or save to another file. Processes can share "
                "one agent through start(..., store=)."
            )
        with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("agent.json"), json.dumps(header))
            for (member, dtype), array in zip(_MEMBERS.items(), arrays, strict=True):
                content = np.ascontiguousarray(array, dtype).reshape(-1).view(np.uint8)
                archive.writestr(zipfile.ZipInfo(member), content.data)
    return _version(archive)


def read(path: PathLike, policy: BasePolicy | None) -> tuple[Snapshot, Version]:
    with (
        Path(path).open("rb") as file,
        explaining(str(path), "truncated, damaged or not a saved agent"),
        zipfile.ZipFile(file) as archive,
    ):
        return _parse(archive, policy), _version(archive)


def _parse(archive: zipfile.ZipFile, policy: BasePolicy | None) -> Snapshot:
    def member(name: str) -> bytes:
        if archive.getinfo(name).compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{name} is compressed")  # It could unpack to any size.
        return archive.read(name)

    header, members = json.loads(member("agent.json")), list(_MEMBERS)
    if require_format(header["format"], FORMAT) == 1:
        header, members = _from_format_1(header, member("arms")), members[:3]
    setup = Setup.decode(header, policy)
    n_arms, d = len(setup.roster.names), setup.roster.n_features
    arms, rewards, features, decided, contexts = (
        np.frombuffer(member(name) if name in members else b"", dtype)
        for name, dtype in _MEMBERS.items()
    )
    if arms.size != rewards.size or np.any((arms < 0) | (arms >= max(n_arms, 1))):
        raise ValueError("its log does not match its arms")
    if not are_sound_decisions(decided, n_arms or 2**31, arms.size):
        raise ValueError("its decisions do not match its log")
    pending = _counts(header["pending"], "pending").reshape(n_arms)
    backlog = _counts([n for row in header["backlog"] for n in row], "backlog").reshape(n_arms, 2)
    if np.any(backlog[:, 0] > pending):
        raise ValueError("its backlog does not match its pending selections")
    selections, next_turn = _counts([header["selections"], header["next_turn"]], "selections")
    return Snapshot(
        *setup,
        selections=int(selections),
        next_turn=int(next_turn),
        pending=pending,
        backlog=backlog,
        arms=arms,
        rewards=rewards,
        features=features.reshape(arms.size, d),
        booleans=checks.flag("booleans", header["booleans"]),
        decisions=Decisions(decided, contexts.reshape(decided.size, d)),
    )


def _from_format_1(header: dict[str, Any], log: bytes) -> dict[str, Any]:
    """Its pending selections are of unknown age. They expire now, unless the arm is untried."""
    n_arms, tried = len(header["names"]), set(np.unique(np.frombuffer(log, "<i4")).tolist())
    pending = [0 if arm in tried else n for arm, n in enumerate(header["pending"])]
    arms = {"joined": [0] * n_arms, "first": n_arms, "removed": [], "columns": None}
    awaited = {"pending": pending, "backlog": [[n, 0] for n in pending], "next_turn": 0}
    return {**header, **arms, **awaited, "floor": 0, "booleans": False}


def _counts(values: Any, name: str) -> Any:
    return np.array([checks.count(name, n, 0, 2**62) for n in values], np.int64)


def _version(archive: zipfile.ZipFile) -> Version:
    return tuple((member.CRC, member.file_size) for member in archive.infolist())


def _version_on_disk(path: PathLike) -> Version | None:
    """None if the file is gone or damaged, so that there is nothing to lose."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return _version(archive)
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other savers out of `folder` between a check and its write, where it can be locked."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # A forked child holds it too.
        yield
