"""A folder that keeps a job's finished tasks. docs/clusters.md defines formats 1 and 2."""

import json
import secrets
import sys
import zipfile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from robustci.runtime.describe import differences, digest, from_format_1, stored
from robustci.runtime.files import PathLike as PathLike
from robustci.runtime.files import clear_drafts, write_atomically
from robustci.runtime.random import Seed, resolve_seed
from robustci.runtime.version import __version__

FORMAT = 2
Arrays: TypeAlias = dict[str, Any]


class Checkpoint:
    """The saved tasks of one job.

    `settings` is JSON, from `describe`, that tells this job from any other. `seed` is the seed to
    run with: a call that gives none takes the saved one, so that it too can go on.
    """

    def __init__(self, folder: PathLike, settings: dict[str, Any], rng: Seed) -> None:
        self.folder, seed, settings = Path(folder), resolve_seed(rng), stored(settings)
        if self.folder.exists() and not self.folder.is_dir():
            raise ValueError(f"checkpoint {str(folder)!r} is a file. Name a folder.")
        self.folder.mkdir(parents=True, exist_ok=True)
        manifest, python = self.folder / "manifest.json", sys.implementation.cache_tag
        # In this order, another process that starts at the same moment cannot cause a refusal.
        has_tasks = any(self.folder.glob("task-*.npz"))
        if not manifest.exists():
            if has_tasks:
                raise self.refusal("holds tasks but no manifest.json to say whose they are")
            content = {"format": FORMAT, "id": secrets.token_hex(8), "seed": seed}
            content |= {"settings": settings, "robustci_version": __version__, "python": python}
            with write_atomically(manifest, replace=False) as file:
                file.write(json.dumps(content | {"checksum": digest(content)}, indent=1).encode())

        try:
            saved = json.loads(manifest.read_bytes())
            newer = saved["format"] > FORMAT
            if not newer:
                self._id, theirs = saved["id"], {**saved["settings"], "rng": int(saved["seed"])}
                checksum = saved.pop("checksum", None)
                if checksum != digest(saved) and (checksum or saved["format"] != 1):
                    raise ValueError
                theirs = from_format_1(theirs) if saved["format"] == 1 else theirs
        except (ValueError, KeyError, TypeError):
            raise self.refusal("has a manifest.json that is damaged or not ours") from None
        if newer:
            raise self.refusal("was written by a newer robustci", "Upgrade robustci")
        self.format = saved["format"]
        self.seed = theirs["rng"] if rng is None else seed
        #: Whether a checksum or the caller vouches for the seed.
        self.seed_is_sure = bool(checksum) or rng is not None
        #: Whether the digests of the user's code were taken as they are here.
        self.has_digests = saved.get("python") == python
        ours = settings | {"rng": self.seed}
        if changes := ", ".join(list(differences(theirs, ours, self.has_digests))[:5]):
            raise self.refusal(
                f"belongs to a job with different {changes}", "Repeat the first call"
            )

    def load(self, index: int) -> Arrays | None:
        """The task's result, or None if it has yet to be computed, or its file is damaged."""
        try:
            # NumPy may stop short of an array's end, where the zip file's checksum is tested.
            with self._path(index).open("rb") as file, zipfile.ZipFile(file) as archive:
                if archive.testzip() is not None:
                    return None
                file.seek(0)
                result = dict(np.load(file, allow_pickle=False))
        except Exception:  # Damage shows as a dozen kinds of error, and the task can be run again.
            return None
        return result if str(result.pop("_owner", "")) == f"{self._id}/{index}" else None

    def save(self, index: int, result: Arrays) -> None:
        with write_atomically(self._path(index), tidy=False) as file:
            # The owner goes last, so that damage which hides any array hides it too.
            np.savez(file, **result, _owner=f"{self._id}/{index}")

    def tidy(self) -> None:
        """Remove what killed processes left half written."""
        clear_drafts(self.folder, ".writing-*")

    def refusal(self, cause: str, remedy: str = "Empty it") -> ValueError:
        return ValueError(
            f"checkpoint {str(self.folder)!r} {cause}. {remedy}, or name another folder."
        )

    def _path(self, index: int) -> Path:
        return self.folder / f"task-{index:06d}.npz"


def open_checkpoint(
    folder: PathLike | None, settings: dict[str, Any], rng: Seed
) -> tuple[Checkpoint | None, int]:
    """The checkpoint, if a folder is named, and the seed that the job must use."""
    if folder is None:
        return None, resolve_seed(rng)
    checkpoint = Checkpoint(folder, settings, rng)
    return checkpoint, checkpoint.seed
