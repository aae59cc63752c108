"""Whether a checkpoint's tasks are still what the job computes, found by computing some again."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from robustci.runtime.checkpoint import Checkpoint


class Part(NamedTuple):
    """The share of a task's result that one method or policy produced."""

    name: str
    arrays: Sequence[Any]
    #: Whether the user's own code had a hand in it.
    custom: bool
    #: The size of the numbers that it was derived from, and whose rounding it shares.
    scale: float = 0.0

    def agrees(self, other: "Part") -> bool:
        """Whether the two differ by rounding at most."""
        return all(
            np.shape(a) == np.shape(b)
            and np.allclose(a, b, rtol=1e-9, atol=1e-13 * self.scale, equal_nan=True)
            for a, b in zip(self.arrays, other.arrays, strict=False)
        )


def recheck(
    checkpoint: Checkpoint,
    saved: Callable[[int], list[Part]],
    fresh: Iterable[tuple[int, list[Part]]],
    again: Callable[[int], list[Part]],
    finished: bool,
) -> None:
    """Refuse `checkpoint` unless each `fresh` task agrees with the `saved` one of its index.

    A finished job adds no task to the old ones, so only the user's own code must be unchanged.
    Where a part differs, two computations `again` tell a change from a random function.
    """
    agreed, random = [], set()
    for index, parts in fresh:
        pairs = [(old, new) for old in saved(index) for new in parts if old.name == new.name]
        agreed += [old.agrees(new) for old, new in pairs]
        differing = [a.name for a, b in pairs if (a.custom or not finished) and not a.agrees(b)]
        if differing:
            repeats = zip(again(index), again(index), strict=True)
            drawn = {one.name for one, two in repeats if not one.agrees(two)}
            if changed := [name for name in differing if name not in drawn]:
                raise checkpoint.refusal(
                    f"belongs to a job with different results for {changed[0]}, so its code, a "
                    "value that it reads, or a library has changed",
                    "Restore what changed, or finish it with the release that began it",
                )
            random.update(differing)
    if random:
        trusted = "the digest of its code" if checkpoint.has_digests else "its name"
        warnings.warn(
            f"{', '.join(sorted(random))} draws its own random numbers, so its saved tasks cannot "
            f"be checked. They are used, trusting {trusted}. If it has changed, empty the folder.",
            stacklevel=4,
        )
    elif agreed and not any(agreed) and not checkpoint.seed_is_sure:
        warnings.warn(
            f"The saved seed, {checkpoint.seed}, does not reproduce this finished checkpoint. "
            "Either robustci has changed since, or the seed in manifest.json is damaged.",
            stacklevel=4,
        )
