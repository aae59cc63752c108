"""An agent's events in a database that processes and machines share.

A worker takes a turn: it locks the agent's row, reads the events that it has not seen, adds its own
and commits. Events are numbered under that lock, so none can commit out of order.
"""

import json
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import sqlalchemy as sa

from robustci.runtime import checks
from robustci_bandits.live.database import AGENTS, EVENTS, TABLES, Database
from robustci_bandits.live.encoding import Refused, is_same_policy
from robustci_bandits.live.events import EVENT, Events
from robustci_bandits.live.roster import Roster
from robustci_bandits.live.snapshot import Setup, explaining, require_format
from robustci_bandits.live.state import AgentState
from robustci_bandits.policies.base import BasePolicy

FORMAT = 1
#: Short rows are merged once they hold about this many bytes, so that a long log is quick to read.
_MERGED_BYTES = 2**17
#: So many merged rows' worth is read at a time, and is the most that one row holds.
_PAGE = 64

_OURS = AGENTS.c.name == sa.bindparam("ours")
_HEAD = sa.select(AGENTS.c.id, AGENTS.c.format, AGENTS.c.revision, AGENTS.c.events).where(_OURS)
_LOCKED_HEAD = _HEAD.with_for_update()
_HEADER = sa.select(AGENTS.c.header, AGENTS.c.checksum).where(_OURS)
_ADVANCE = AGENTS.update().where(_OURS).values(events=sa.bindparam("total"))
_REVISE = (
    AGENTS.update()
    .where(_OURS)
    .values(
        header=sa.bindparam("new"), checksum=sa.bindparam("crc"), revision=sa.bindparam("number")
    )
)
_INSERT = EVENTS.insert()
_LATER = (EVENTS.c.agent == sa.bindparam("id")) & (EVENTS.c.stop > sa.bindparam("after"))
_ROWS = sa.select(EVENTS.c.start, EVENTS.c.stop, EVENTS.c.content, EVENTS.c.checksum)
_NEXT_ROWS = _ROWS.where(_LATER & (EVENTS.c.stop <= sa.bindparam("until"))).order_by(EVENTS.c.stop)
_LAST = sa.select(sa.func.max(EVENTS.c.stop)).where(EVENTS.c.agent == AGENTS.c.id)
_LENGTHS = sa.select(AGENTS.c.events, _LAST.scalar_subquery()).where(_OURS)
_SHORT = _LATER & (EVENTS.c.start >= sa.bindparam("after"))
_SHORT_ROWS = _ROWS.where(_SHORT).order_by(EVENTS.c.stop)
_DELETE_SHORT = EVENTS.delete().where(_SHORT)


class Store:
    """One process's view of one agent in a database."""

    def __init__(self, url: Any, name: str) -> None:
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= 200):
            raise ValueError(f"name is {name!r:.60}. Pass printable text of 1 to 200 characters.")
        self._db, self.name = Database(url), name
        self.url, self.label = self._db.url, self._db.label

    def create(self, setup: Setup) -> None:
        """Make the tables and the agent's row, unless they are there. Others may try at once."""
        if self._db.file and not self._db.file.parent.is_dir():
            raise FileNotFoundError(f"{self.label!r} is in no folder that exists. Create it first.")
        row = {"name": self.name, "id": uuid.uuid4().hex, "format": FORMAT, "revision": 0}
        header = json.dumps(setup.encode()).encode()
        row |= {"header": header, "checksum": zlib.crc32(header), "events": 0}
        with self._db.reaching(), self._db.engine.connect() as connection:
            for attempt in reversed(range(20)):
                try:
                    if self._db.file:
                        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                    TABLES.create_all(connection)
                    if connection.execute(_HEAD, {"ours": self.name}).first() is None:
                        connection.execute(AGENTS.insert(), row)
                    connection.commit()
                    return
                except sa.exc.DatabaseError:
                    if not attempt:
                        raise
                    connection.rollback()
                    time.sleep(0.05)

    def open(self, policy: BasePolicy | None) -> Setup:
        """The stored agent before any event. A `policy` must be the one that it has."""
        db, heads = self._db, []
        if db.file is None or db.file.is_file():
            with db.transaction(write=False):
                if sa.inspect(db.engine).has_table(AGENTS.name):
                    heads = db.run(_HEAD, ours=self.name)
                # A newer format may have other columns.
                if heads and heads[0][1] == FORMAT:
                    header, lengths = (db.run(s, ours=self.name)[0] for s in (_HEADER, _LENGTHS))
        if not heads:
            raise ValueError(
                f"{self.label!r} holds no agent named {self.name!r}. Check the URL, or make one "
                "with policy.start(..., store=)."
            )
        self._id, stored_format, self._revision, _ = heads[0]
        with self._explaining():
            require_format(stored_format, FORMAT)
            checks.count("revision", self._revision, 0, 2**62)
            self._header = _read_header(*header)
            if lengths[0] != (lengths[1] or 0):
                raise ValueError(f"it counts {lengths[0]} events, and holds {lengths[1] or 0}")
            if policy is not None and not is_same_policy(self._header["policy"], policy):
                raise Refused(
                    f"holds an agent with the policy {json.dumps(self._header['policy']):.200}, "
                    f"not {policy!r:.200}. Pass that policy, or another store or name."
                )
            setup = Setup.decode(self._header, policy)
        self._inode = self._inode_now()
        self._dtype = np.dtype([("row", EVENT), ("features", "<f8", (setup.roster.n_features,))])
        self._block = max(_MERGED_BYTES // self._dtype.itemsize, 16)
        return setup

    @contextmanager
    def turn(self, state: AgentState, write: bool) -> Iterator[None]:
        """A transaction, which first brings `state` up to date. To `write` is to hold the lock."""
        if self._inode_now() != self._inode:  # SQLite would go on writing to a deleted file.
            raise ConnectionError(f"{self.label!r} was moved or replaced. Open the agent again.")
        with self._db.transaction(write):
            heads = self._db.run(_LOCKED_HEAD if write else _HEAD, ours=self.name)
            if heads != [(self._id, FORMAT, self._revision, state.n_events)]:
                self._catch_up(state, heads)
            yield

    def commit(self, start: int, events: Events, roster: Roster | None) -> None:
        """End a turn that writes: add `events`, numbered from `start`, and any new `roster`."""
        db, stop = self._db, start + len(events.rows)
        packed = np.empty(len(events.rows), self._dtype)
        packed["row"], packed["features"] = events
        content, size = packed.tobytes(), self._dtype.itemsize
        if start // self._block < stop // self._block:
            short = {"id": self._id, "after": start - start % self._block}
            if rows := db.run(_SHORT_ROWS, **short):
                with self._explaining():
                    start, content = rows[0][0], self._joined(rows) + content
                db.run(_DELETE_SHORT, **short)
        for first in range(start, stop, self._block * _PAGE):
            last = min(first + self._block * _PAGE, stop)
            part = content[(first - start) * size : (last - start) * size]
            db.run(
                _INSERT,
                agent=self._id,
                start=first,
                stop=last,
                content=part,
                checksum=zlib.crc32(part),
            )
        if roster is not None:
            header = json.dumps(self._header | roster.encode()).encode()
            db.run(
                _REVISE,
                ours=self.name,
                new=header,
                crc=zlib.crc32(header),
                number=self._revision + 1,
            )
        db.run(_ADVANCE, ours=self.name, total=stop)
        db.commit()

    def _catch_up(self, state: AgentState, heads: Any) -> None:
        with self._explaining():
            if not heads or heads[0][0] != self._id or heads[0][3] < state.n_events:
                raise Refused("was emptied, replaced or set back. Open the agent again.")
            _, stored_format, revision, n_events = heads[0]
            require_format(stored_format, FORMAT)
        if revision != self._revision:
            header = self._db.run(_HEADER, ours=self.name)[0]
            with self._explaining():
                checks.count("revision", revision, 0, 2**62)
                state.check_roster(roster := Roster.decode(_read_header(*header)))
            state.adopt(roster)
            self._revision = revision
        while (seen := state.n_events) < n_events:
            until = seen + self._block * _PAGE
            rows = self._db.run(_NEXT_ROWS, id=self._id, after=seen, until=until)
            with self._explaining():
                if not rows or not rows[0][0] <= seen < rows[-1][1]:
                    raise ValueError(f"event {seen} is missing")
                first, packed = rows[0][0], np.frombuffer(self._joined(rows), self._dtype)
                packed = packed[seen - first : n_events - first]
                events = Events(np.ascontiguousarray(packed["row"]), packed["features"])
                state.check_events(events)
            state.apply(events)

    def _explaining(self) -> Any:
        return explaining(self.label, "damaged")

    def _inode_now(self) -> int | None:
        with suppress(OSError):
            return self._db.file.stat().st_ino if self._db.file else None
        return None

    def _joined(self, rows: Any) -> bytes:
        stop = rows[0][0]
        for first, last, content, checksum in rows:
            whole = first == stop and len(content) == (last - first) * self._dtype.itemsize
            if not whole or zlib.crc32(content) != checksum:
                raise ValueError(f"the events from {stop} on fail their check")
            stop = last
        return b"".join(row[2] for row in rows)


def _read_header(content: bytes, checksum: int) -> Any:
    if zlib.crc32(content) != checksum:
        raise ValueError("its header fails its check")
    return json.loads(str(content, "utf-8"))
