"""Erasure, holds, backup and the audit log through the real command, beside a running server."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.steps import enrol, entry, first_photos, names, run, run_json, search
from tests.traces import piece, traces

NAME = "sample-zq-01"


def test_hold_erase_back_up_and_restore(store, orl, tmp_path):
    photos = orl["sample-33"]
    enrol(store, [*first_photos(orl, 2), entry(NAME, photos[0])])
    assert names(search(store, photos[0])[0])[0] == NAME
    backup = run_json("backup", tmp_path)[0]["path"]
    run("retention", "hold", NAME, "--reason", "Appeal 12")
    erase = ("erase", NAME, "--reason", f"{NAME} asked")
    assert "Appeal 12" in run(*erase, "--yes", status=1).stderr
    run("retention", "release", 1)
    assert run(*erase, "--json", input="n\n", status=1).stdout == ""
    run("erase", NAME, "--yes", status=2)

    (receipt,) = run_json(*erase, "--yes")

    assert receipt["complete"] and NAME not in json.dumps(receipt)
    for _ in ("erased", "restored"):
        assert traces(store, NAME, piece(photos[0])) == []
        assert sorted(names(search(store, photos[1])[0])) == ["sample-01", "sample-02"]
        assert run_json("restore", backup, "--yes")[0]["erasures_repeated"] == [receipt["id"]]
    run("retention", "set", "sample-01", "--until", "2001-01-01")
    assert [it["target"] for it in run_json("retention", "expire")] == [1]
    assert run_json("check") == [{"ok": True, "subjects": 1, "photos": 1, "problems": []}]


@pytest.mark.embedded_only
def test_one_changed_byte_of_the_log_or_its_export_is_found(idle_runtime, tmp_path):
    export, path = tmp_path / "log.jsonl", idle_runtime.store.home / "facegallery.db"
    run("audit", "export", "--json", "-o", export)
    head = run("audit", "head").stdout.strip()
    run("audit", "verify", export, "--head", head)
    assert "audit.export" in run("audit", "export", "--action", "audit.exprot").stderr
    export.write_bytes(export.read_bytes().replace(b"audit.export", b"audit.expose"))
    assert "altered" in run("audit", "verify", export, status=1).stdout
    idle_runtime.close()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    sound = path.read_bytes()
    for changed, finding in ((b'"jsonx"', "altered"), (b'"json\xff"', "database")):
        path.write_bytes(sound.replace(b'"jsonl"', changed))
        assert finding in run_json("check", status=1)[0]["problems"][0]


def test_a_backup_into_a_missing_folder_does_not_become_a_file_of_that_name(store, tmp_path):
    assert "no folder" in run("backup", f"{tmp_path}/backups/", status=2).stderr
    assert not (tmp_path / "backups").exists()
