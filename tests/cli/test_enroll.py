"""`enroll` when it is interrupted, overtaken or misdirected."""

import json
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from facegallery.cli import enroll, progress
from facegallery.store.tables.jobs import items
from tests.steps import command


@pytest.fixture
def source(tmp_path, orl):
    table = tmp_path / "photos.csv"
    table.write_text("path,subject\n" + "".join(f"{orl[it][0]},{it}\n" for it in list(orl)[:3]))
    return table


def invoke(*arguments):
    return CliRunner().invoke(enroll.enroll, list(map(str, arguments)), catch_exceptions=False)


def test_an_interrupted_dry_run_keeps_nothing(idle_runtime, source, monkeypatch):
    store = idle_runtime.store

    def stored():
        return list(Path(store.home, "photos").glob("*/*"))

    def interrupt(*_):
        assert len(stored()) == 3
        raise KeyboardInterrupt

    monkeypatch.setattr(enroll, "open_runtime", lambda: idle_runtime)
    monkeypatch.setattr(idle_runtime, "ensure_workers", lambda _: None)
    monkeypatch.setattr(progress, "await_end", interrupt)

    assert invoke(source, "--dry-run").exit_code == 1

    with store.db.read() as connection:
        assert connection.execute(select(items)).all() == []
    assert stored() == []


def test_a_run_that_another_overtakes_still_reports_every_file(runtime, source, monkeypatch):
    open_batch = enroll.open_batch

    def overtaken(*arguments):
        first = open_batch(*arguments)
        open_batch(*arguments).run()
        return first

    monkeypatch.setattr(enroll, "open_runtime", lambda: runtime)
    monkeypatch.setattr(enroll, "open_batch", overtaken)

    done = invoke(source, "--json")

    assert done.exit_code == 0
    assert [json.loads(it)["status"] for it in done.stdout.splitlines()] == ["enrolled"] * 3


def test_a_results_file_that_cannot_be_written_is_refused_before_the_work(source, tmp_path):
    done = invoke(source, "--results", tmp_path / "nowhere" / "results.csv")

    assert done.exit_code == 2 and "nowhere" in done.stderr
    assert not (tmp_path / "home").exists()


def test_a_closed_standard_error_does_not_stop_it(source):
    closing = ["sh", "-c", '"$@" 2>&-', "sh", *command("enroll", source, "--json")]
    printed = subprocess.run(closing, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert [json.loads(line)["status"] for line in printed.splitlines()] == ["enrolled"] * 3
