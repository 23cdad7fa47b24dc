import random
import sqlite3
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import make_url

from facegallery.core.errors import TransientError
from facegallery.store import schema
from facegallery.store.database import Database
from facegallery.store.erasure import purge


def test_the_copies_that_sqlite_leaves_when_it_moves_rows_are_wiped(tmp_path):
    path, rng = tmp_path / "test.db", random.Random(4)
    names = [f"zq{rng.getrandbits(48):012x}" for _ in range(3000)]
    doomed, photo = [*rng.sample(names[2:], 2000), "zq-planted"], rng.randbytes(100_000)
    database = Database(f"sqlite:///{path}")
    with database.write() as connection:
        run = connection.exec_driver_sql
        run("CREATE TABLE people (name TEXT UNIQUE, more BLOB)")
        run("INSERT INTO people VALUES (?, '')", [(name,) for name in names])
        run("UPDATE people SET more = 'rows that grow must move'")
        run("UPDATE people SET more = ? WHERE name = ?", (photo, names[1]))
        run("DELETE FROM people WHERE name = ?", [(name,) for name in doomed])
        # SQLite leaves a copy of one row in a thousand or so. This leaves one for certain.
        run("CREATE TABLE moved AS SELECT 'kept' AS name UNION ALL SELECT 'zq-planted'")
        run("PRAGMA secure_delete = OFF")
        run("DELETE FROM moved WHERE name = 'zq-planted'")
        before = run("SELECT * FROM people").all()

    def left():
        database.close()
        data = path.read_bytes()
        return [name for name in doomed if name.encode() in data]

    assert "zq-planted" in left()
    purge.database(database)
    assert left() == []
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("SELECT * FROM people").fetchall() == before


def test_a_backup_under_another_postgresql_role_is_waited_for(postgresql, monkeypatch):
    url = make_url(postgresql.new_url())
    with psycopg.connect(url.render_as_string(False), autocommit=True) as administrator:
        for role in ("keeper", "dumper"):
            administrator.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{url.password}'")
        administrator.execute(f"ALTER DATABASE {url.database} OWNER TO keeper")
    keeper, dumper = (url.set(username=it).render_as_string(False) for it in ("keeper", "dumper"))
    monkeypatch.setattr(purge, "PATIENCE_SECONDS", 0)
    with closing(Database(keeper)) as database, psycopg.connect(dumper) as backup:
        backup.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        schema.prepare(database)
        with pytest.raises(TransientError, match="long read"):
            purge.database(database)
        backup.rollback()
        purge.database(database)
