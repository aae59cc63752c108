"""Short errors for a policy that numba cannot compile."""

import re
from pathlib import Path
from typing import Any

import numba

import robustci
from robustci.runtime.checks import WrongKind
from robustci_bandits.policies.base import BasePolicy

_LIBRARIES = [Path(file).resolve().parent for file in (numba.__file__, robustci.__file__)]
_LIBRARIES.append(Path(__file__).resolve().parents[1])


def type_of_state(policy: BasePolicy, state: Any) -> Any:
    try:
        return numba.typeof(state)
    except ValueError:
        raise WrongKind(
            f"{type(policy).__name__}.init returned {state!r:.60}, which compiled code cannot "
            "read. Return an array, or a named tuple of numbers and arrays."
        ) from None


def not_compilable(policy: BasePolicy, error: Exception) -> TypeError:
    """numba wraps the cause in a page for each function between it and the simulator's loop."""
    text, where = re.sub(r"\x1b\[[\d;]*m", "", str(error)), ""
    for place in re.finditer(r'File "(.+)", line (\d+):', text):
        file = Path(place[1]).resolve()
        if not any(map(file.is_relative_to, _LIBRARIES)):
            text, where = text[: place.start()], f" at {file.name}, line {place[2]}"
            break
    innermost = re.split(r"Failed in nopython mode pipeline.*", text)[-1]
    cause = re.split(r" There are | During: |\(int64, uint64", " ".join(innermost.split()))[0][:200]
    if re.search(r"NRT|_allocate|array passed into", text):
        cause = "it makes or returns an array"
    return WrongKind(
        f"numba cannot compile {type(policy).__name__}{where}: {cause.rstrip('.')}. Loop over "
        "numbers, fill tally.scores, draw from robustci_bandits.draws, and put your helpers under "
        "@compiled too. Or leave @compiled out, to run it as plain Python."
    )
