import io
import random
import shutil
import zipfile
from datetime import date

import pytest
from sqlalchemy import select

from facegallery.core.erasure import Target
from facegallery.core.errors import ConflictError, GalleryError, InvalidInputError
from facegallery.gallery import accounts, backups, erasure, galleries, retention, subjects, tokens
from facegallery.gallery.access import Role
from facegallery.runtime import recovery
from facegallery.runtime.runtime import Runtime
from facegallery.runtime.settings import Settings
from facegallery.store import archive, audit
from facegallery.store.erasure import ledger
from facegallery.store.holds import HeldError
from tests.steps import ACTOR, enrol, entry, first_photos, names, search
from tests.traces import piece, problems, traces

NAME = "sample-zq-01"


@pytest.fixture
def saved(store, orl, tmp_path):
    """A backup of three subjects, of whom NAME is the third."""
    enrol(store, [*first_photos(orl, 2), entry(NAME, orl["sample-33"][0], site="north")])
    backups.save(store, ACTOR, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def restore(settings, path, more=()):
    with archive.opened(path) as opened:
        return recovery.restore(settings, ACTOR, opened, more)


def actions(store):
    with store.db.read() as connection:
        return [it["action"] for it in audit.entries(connection)]


@pytest.mark.both_modes
def test_a_restore_beside_a_server_repeats_erasures_and_keeps_the_log(runtime, store, orl, saved):
    enrol(store, [entry("heir", orl["sample-33"][1]), entry("later", orl["sample-23"][0])])
    subjects.merge(store, ACTOR, 3, 4)
    receipt = erasure.erase_named(store, ACTOR, "default", "heir", "Asked for.")
    account = accounts.create(store, ACTOR, "examiner-a", "a long password", [Role.EXAMINER], [1])
    retention.keep_until(store, ACTOR, Target.SUBJECT, 1, date(9999, 1, 1))
    assert names(search(store, orl["sample-23"][1])[0])[0] == "later"
    store.files.path(subjects.get(store, 1).records[0].digest).write_bytes(b"rot")
    before = actions(store)

    done = restore(runtime.settings, saved)

    assert (done.subjects, done.erasures_repeated, done.complete) == (2, [receipt.id], True)
    assert traces(store, NAME, piece(orl["sample-33"][0]), piece(orl["sample-23"][0])) == []
    found = search(store, orl["sample-23"][1])[0]
    assert (sorted(names(found)), found["searched"]) == (["sample-01", "sample-02"], 2)
    assert actions(store)[: len(before) + 2] == [*before, "backup.restore", "erase.repeat"]
    assert erasure.get(store, receipt.id).reason == "Asked for."
    assert accounts.named(store, "examiner-a") == account
    assert retention.terms(store, Target.SUBJECT, 1).until == "9999-01-01"
    assert enrol(store, [entry("new", orl["sample-24"][0])])[0].face_id == 6
    assert names(search(store, orl["sample-24"][1])[0])[0] == "new"
    assert problems(store) == []


@pytest.mark.embedded_only
@pytest.mark.parametrize("loss", ["deleted", "overwritten", "holed", "replaced"])
def test_erasures_outlive_the_database(runtime, store, orl, saved, loss):
    enrol(store, [entry("later", orl["sample-23"][0])])
    erasure.erase_named(store, ACTOR, "default", NAME, "Asked for.")
    runtime.close()
    path = store.home / "facegallery.db"
    data = path.read_bytes()
    path.unlink()
    if loss == "replaced":
        with Runtime(runtime.settings) as fresh:  # as a server that restarts by itself would
            galleries.create(fresh.store, ACTOR, "default")
            retention.keep_house(fresh.store)
    elif loss == "holed":  # near the start, since the last pages may be free ones
        path.write_bytes(data[:40960] + bytes(40960) + data[81920:])
    elif loss == "overwritten":
        path.write_bytes(b"rot" * 9999)

    assert len(restore(runtime.settings, saved).erasures_repeated) == 1

    with Runtime(runtime.settings) as again:
        again.work()
        store = again.store
        assert traces(store, NAME, piece(orl["sample-33"][0])) == [] and problems(store) == []
        assert "set-aside" in traces(store, piece(orl["sample-23"][0]))[0]
        assert enrol(store, [entry("new", orl["sample-24"][0])])[0].face_id > 4
        assert names(search(store, orl["sample-24"][1])[0])[0] == "new"
        with store.db.read() as connection:
            assert "not in the backup" in next(audit.losses(connection))
        erasure.erase_named(store, ACTOR, "default", "sample-01", "Asked for.")
        assert traces(store, piece(orl["sample-23"][0]), piece(orl["sample-01"][0])) == []


@pytest.mark.embedded_only
def test_a_server_that_has_a_lost_database_open_stops_the_restore(runtime, store, saved):
    for path in store.home.glob("facegallery.db*"):
        path.unlink()
    with pytest.raises(ConflictError, match="stop the server"):
        restore(runtime.settings, saved)


@pytest.mark.both_modes
def test_a_backup_is_exact_in_another_home_of_either_kind(store, saved, tmp_path, postgresql):
    def rows(of):
        changing = ("audit", "counters", "galleries", "marks")
        with of.db.read() as connection:
            return {
                table.name: sorted(map(repr, map(tuple, connection.execute(select(table)))))
                for table in archive.tables()
                if table.name not in changing
            }

    other = {"FACEGALLERY_HOME": str(tmp_path / "other")}
    other |= {"FACEGALLERY_DATABASE_URL": postgresql.new_url()} if store.db.embedded else {}
    settings = Settings.load(other)
    restore(settings, saved)
    with Runtime(settings) as copy:
        assert rows(copy.store) == rows(store) and problems(copy.store) == []
    erasure.erase_named(store, ACTOR, "default", NAME, "Asked for.")
    assert restore(settings, saved, ledger.read(store.home / ledger.FOLDER)).subjects == 2


def test_another_installations_erasures_are_not_applied(store, orl, saved, tmp_path):
    settings = Settings.load({"FACEGALLERY_HOME": str(tmp_path / "other")})
    with Runtime(settings) as other:
        other.work()
        enrol(other.store, first_photos(orl, 1))
        erasure.erase(other.store, ACTOR, Target.SUBJECT, 1, "Asked for.")
    done = restore(settings, saved)
    assert (done.subjects, done.erasures_repeated) == (3, [])
    assert "erase.subject" in next(settings.home.glob("replaced-logs/*/*")).read_text()
    with Runtime(settings) as other:
        assert problems(other.store) == []


def test_any_changed_byte_or_cut_is_refused_before_the_home_is_touched(saved, tmp_path):
    data, settings = saved.read_bytes(), Settings.load({"FACEGALLERY_HOME": str(tmp_path / "new")})
    places = [0, 10, len(data) - 1, len(data) - 65, *random.Random(1).sample(range(len(data)), 30)]
    flipped = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in places]
    for damaged in (*flipped, data[:-1], data[:100], data + b"\n", b""):
        saved.write_bytes(damaged)
        with pytest.raises(GalleryError, match="checksum is wrong"):
            restore(settings, saved)
    assert not settings.home.exists()


def test_a_restore_destroys_nothing_held_and_undoes_no_erasure(runtime, store, orl, saved):
    enrol(store, [entry("sample-01", orl["sample-01"][1])])
    hold = retention.hold(store, ACTOR, Target.SUBJECT, 1, "Appeal 12")
    with pytest.raises(HeldError, match="Appeal 12"):
        restore(runtime.settings, saved)
    retention.release(store, ACTOR, hold.id)
    erasure.erase_named(store, ACTOR, "default", NAME, "Asked for.")
    order = next((store.home / ledger.FOLDER).iterdir())
    order.write_bytes(order.read_bytes().replace(b"[3]", b"[2]"))
    with pytest.raises(GalleryError, match="is damaged"):
        restore(runtime.settings, saved)
    shutil.rmtree(order.parent)
    assert "missing from the ledger" in problems(store)[0]
    with pytest.raises(ConflictError, match="missing from the ledger"):
        restore(runtime.settings, saved)
    assert len(subjects.get(store, 1).records) == 2


def test_a_backup_is_private_outside_the_home_and_honest(store, saved, tmp_path):
    account = accounts.create(store, ACTOR, "examiner-a", "a long password", [Role.EXAMINER], None)
    secret = tokens.create(store, ACTOR, account.id, "script")[1]
    store.files.path(subjects.get(store, 1).records[0].digest).unlink()
    file, manifest = backups.spool(store, ACTOR)
    with file, zipfile.ZipFile(io.BytesIO(file.read())) as contents:
        assert not any(secret.encode() in contents.read(it) for it in contents.namelist())
        assert not any("session" in it for it in contents.namelist())
    assert manifest.files == 2 and "cannot be read" in manifest.problems[0]
    assert saved.stat().st_mode & 0o077 == 0
    for path in (store.home / "backup.zip", saved):
        with pytest.raises(InvalidInputError):
            backups.save(store, ACTOR, path)


def test_a_backup_is_consistent_though_an_erasure_overtakes_it(store, orl, saved, monkeypatch):
    def read_after_an_erasure(digest):
        monkeypatch.undo()
        erasure.erase_named(store, ACTOR, "default", NAME, "Asked for.")
        enrol(store, [entry("later", orl["sample-04"][0])])
        return store.files.read(digest)

    saved.unlink()
    monkeypatch.setattr(store.files, "read", read_after_an_erasure)
    manifest = backups.save(store, ACTOR, saved)
    assert (manifest.rows["faces"], manifest.files, manifest.problems) == (3, 2, [])
    settings = Settings.load({"FACEGALLERY_HOME": str(saved.parent / "other")})
    assert restore(settings, saved).subjects == 2
    with Runtime(settings) as other:
        assert traces(other.store, NAME) == [] and problems(other.store) == []
