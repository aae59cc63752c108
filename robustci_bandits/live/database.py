"""Connecting to a store's database, and the two tables that it has there."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from robustci.runtime import checks

#: The seconds to wait for another worker's turn to end, and for a server to answer.
LOCK_TIMEOUT, CONNECT_TIMEOUT = 60, 10
_BLOB = sa.LargeBinary(2**31 - 1)
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_closed: "list[Database]" = []
_forking = threading.Lock()

TABLES = sa.MetaData()
AGENTS = sa.Table(
    "robustci_agents",
    TABLES,
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("id", sa.String(32), nullable=False),
    sa.Column("format", sa.Integer, nullable=False),
    sa.Column("header", _BLOB, nullable=False),
    sa.Column("checksum", sa.BigInteger, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),
)
EVENTS = sa.Table(
    "robustci_events",
    TABLES,
    sa.Column("agent", sa.String(32), primary_key=True),
    sa.Column("stop", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("start", sa.BigInteger, nullable=False),
    sa.Column("content", _BLOB, nullable=False),
    sa.Column("checksum", sa.BigInteger, nullable=False),
)


def _parse(store: Any) -> sa.URL:
    """The URL, with an SQLite file's path made absolute."""
    try:
        url = sa.make_url(store)
    except (sa.exc.ArgumentError, ValueError):
        # It is not shown, since it may hold a password.
        raise ValueError(
            'store is not a database URL. Pass one such as "sqlite:///agent.db" or '
            '"postgresql+psycopg://user@host/database".'
        ) from None
    if url.get_backend_name() != "sqlite":
        return url
    if url.database in (None, "", ":memory:") or "uri" in url.query:
        raise ValueError(f'store is "{url}". Name a file by its path, as in "sqlite:///agent.db".')
    return url.set(database=os.path.abspath(url.database))


class Database:
    """Runs SQLAlchemy's statements on the driver's own cursor, which is much the faster way."""

    def __init__(self, store: Any) -> None:
        self.url = _parse(store)
        # Secrets may stand in the query too.
        self.label = self.url.set(query={}).render_as_string(hide_password=True)
        self.file = (
            Path(str(self.url.database)) if self.url.get_backend_name() == "sqlite" else None
        )
        self.engine = _engine(self.url)
        self._compiled: dict[Any, Any] = {}
        self.in_use = threading.RLock()
        _databases.add(self)
        weakref.finalize(self, self.engine.dispose)

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        """Whatever is not committed within it is rolled back."""
        with self.reaching(), closing(self.engine.raw_connection()) as self._connection:
            try:
                with closing(self._connection.cursor()) as self._cursor:
                    if write and self.file:  # SQLite locks no rows, only the whole file.
                        self._cursor.execute("BEGIN IMMEDIATE")
                    yield
            except self.engine.dialect.loaded_dbapi.Error:
                self._connection.invalidate()
                raise

    def run(self, statement: Any, **values: Any) -> Any:
        """In a transaction: the rows that `statement` gives, if it gives any."""
        if (compiled := self._compiled.get(statement)) is None:
            compiled = self._compiled[statement] = statement.compile(self.engine)
        order = compiled.positiontup
        self._cursor.execute(compiled.string, [values[k] for k in order] if order else values)
        return self._cursor.fetchall() if statement.is_select else None

    def commit(self) -> None:
        self._connection.commit()

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Any use of the engine."""
        try:
            with self.in_use:
                yield
        except (sa.exc.DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            raise ConnectionError(
                f"The store {self.label!r} could not be used ({error!s:.300}). This agent is "
                "unchanged. Check the database, and call again."
            ) from error


def _close_before_fork() -> None:
    """A child that inherited an SQLite connection would believe that it held the file's locks."""
    _forking.acquire()
    for database in list(_databases):
        database.in_use.acquire()
        _closed.append(database)
        database.engine.dispose()


def _resume_after_fork() -> None:
    while _closed:
        _closed.pop().in_use.release()
    _forking.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_close_before_fork,
        after_in_parent=_resume_after_fork,
        after_in_child=_resume_after_fork,
    )


def _engine(url: sa.URL) -> sa.Engine:
    """An engine on which each statement sees all earlier commits."""
    options: dict[str, Any] = {"isolation_level": "READ COMMITTED", "pool_pre_ping": True}
    statements = []
    if url.get_backend_name() == "sqlite":
        # The driver begins no transaction of its own, so that one can begin with the lock.
        options = {"connect_args": {"isolation_level": None, "timeout": LOCK_TIMEOUT}}
        # "extra" is "full" with a write-ahead log, and stays durable in a copy that has none.
        synchronous = checks.choice(
            "synchronous", url.query.get("synchronous", "extra"), ("extra", "full", "normal")
        )
        # Without fullfsync, macOS leaves a commit in the drive's cache. Other systems ignore it.
        statements = [f"PRAGMA synchronous = {synchronous}", "PRAGMA fullfsync = ON"]
        url = url.difference_update_query(["synchronous"])
    elif url.get_backend_name() == "postgresql":
        statements = [f"SET lock_timeout = '{LOCK_TIMEOUT}s'"]
        if url.get_driver_name().startswith("psycopg"):
            url = url.set(query={"connect_timeout": str(CONNECT_TIMEOUT), **url.query})
    try:  # One connection is used at a time, but an interrupt can make the pool lose count of it.
        engine = sa.create_engine(url, hide_parameters=True, max_overflow=-1, **options)
    except (ImportError, sa.exc.ArgumentError) as error:
        raise ValueError(
            f"There is no driver for {url.drivername!r} ({error}). Install it. For PostgreSQL, "
            'install psycopg and begin the URL with "postgresql+psycopg://".'
        ) from None

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        for statement in statements:
            connection.cursor().execute(statement)
        connection.commit()

    return engine
