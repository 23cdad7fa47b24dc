import os
import random
import subprocess
import sys

import pytest

from facegallery.core.errors import InvalidInputError
from facegallery.sources import files
from facegallery.sources.read import read_source
from tests.sources.making import folder, photo, photos, reasons, saved, subjects, zipped

linux_only = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's file names and links"
)


def test_order_does_not_depend_on_how_files_were_written(tmp_path):
    paths = [f"s-{n}/{m}.jpg" for n in range(6) for m in range(3)]
    root = folder(tmp_path / "x", photos(*random.Random(1).sample(paths, len(paths))))
    assert [(e.path, e.content) for e in read_source(root)] == list(photos(*paths).items())


def test_files_are_read_only_when_their_turn_comes(tmp_path):
    root = folder(tmp_path / "x", photos("s-a/1.jpg", "s-b/1.jpg", "s-b/2.jpg"))
    entries = read_source(root)
    next(entries)
    (root / "s-b/2.jpg").write_bytes(b"changed")
    assert list(entries)[-1].content == b"changed"


@pytest.mark.parametrize("content", [{}, {".DS_Store": b"x"}, {"list.csv": "path,subject\n"}])
def test_an_empty_source_is_an_error(tmp_path, content):
    with pytest.raises(InvalidInputError, match="nothing to read"):
        read_source(folder(tmp_path / "x", content))


def test_a_missing_source_is_an_error(tmp_path):
    with pytest.raises(InvalidInputError, match="does not exist"):
        read_source(tmp_path / "absent")


def test_a_file_past_the_limit_is_refused_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_PHOTO_BYTES", 100)
    root = folder(tmp_path / "x", photos("s-b/1.jpg") | {"s-a/1.jpg": bytes(101)})
    assert reasons(root) == {"s-a/1.jpg": "The file has 101 bytes, past the limit of 100."}
    assert subjects(root) == {"s-b/1.jpg": "s-b"}


@linux_only
def test_pipes_loops_and_broken_links_are_reported(tmp_path):
    root = folder(tmp_path / "x", photos("s-a/1.jpg", "s-b/1.jpg"))
    os.mkfifo(root / "s-a/pipe.csv")
    (root / "s-a/up").symlink_to(root)
    (root / "s-a/gone.jpg").symlink_to("absent")
    (root / "s-a/self.jpg").symlink_to("self.jpg")
    assert set(reasons(root)) == {"s-a/pipe.csv", "s-a/up/", "s-a/gone.jpg", "s-a/self.jpg"}
    assert set(subjects(root)) == {"s-a/1.jpg", "s-b/1.jpg"}


@linux_only
def test_undecodable_names_become_storable_text(tmp_path):
    root = folder(tmp_path / "x", photos("Jos\udce9/1.jpg", "Jos\udce8/1.jpg"))
    found = subjects(root)
    assert len(set(found.values())) == 2
    assert all((path + subject).isascii() for path, subject in found.items())


@linux_only
def test_nothing_in_an_upload_reaches_outside_it(tmp_path):
    secret = saved(tmp_path / "outside/secret.jpg", photo("secret"))
    escapes = [str(secret), "../outside/secret.jpg", "..\\outside\\secret.jpg", "link.jpg"]
    escapes += ["a/../../outside/secret.jpg", "door/secret.jpg", "DOOR/SECRET.jpg", "hard.jpg"]
    table = "path,subject\nown.jpg,s\n" + "".join(f"{path},s\n" for path in escapes)
    root = folder(tmp_path / "upload", photos("own.jpg", "a/1.jpg") | {"list.csv": table})
    (root / "link.jpg").symlink_to(secret)
    (root / "door").symlink_to(secret.parent)
    (root / "hard.jpg").hardlink_to(secret)

    for source in (root, root / "list.csv"):
        assert subjects(source, confined=True) == {"own.jpg": "s"}
        assert all("outside the batch" in reasons(source, confined=True)[path] for path in escapes)
    assert set(subjects(root / "list.csv")) == {"own.jpg", *escapes}
    (root / "list.csv").unlink()
    assert set(subjects(root, confined=True)) == {"own.jpg", "a/1.jpg"}


def test_tables_in_a_batch_name_its_photos_and_the_rest_is_accounted_for(tmp_path):
    content = photos("drop/a/1.jpg", "drop/a/2.jpg", "drop/b/1.jpg") | {
        "drop/lists/one.csv": "path,subject\n../a/1.jpg,s-1\n",
        "drop/b/two.tsv": "path\tsubject\n1.jpg\ts-2\n",
    }
    root = folder(tmp_path / "x", content)
    assert subjects(root, confined=True) == {"../a/1.jpg": "s-1", "1.jpg": "s-2"}
    assert list(reasons(root, confined=True)) == ["drop/a/2.jpg"]


def test_a_table_that_agrees_with_the_folders_need_not_list_every_photo(tmp_path):
    content = photos("s-a/1.jpg", "s-b/1.jpg") | {"list.csv": "path,subject\ns-a/1.jpg,s-a\n"}
    root = folder(tmp_path / "x", content)
    assert subjects(root) == {"s-a/1.jpg": "s-a", "s-b/1.jpg": "s-b"}
    saved(root / "list.csv", "path,subject\ns-a/1.jpg,other\n")
    assert reasons(root) == {"s-b/1.jpg": "list.csv does not list this file."}


def test_file_names_do_not_stand_in_for_a_table_with_other_columns(tmp_path):
    content = photos("x7.jpg", "x8.jpg") | {"list.csv": "file,name\nx7.jpg,s-a\n"}
    with pytest.raises(InvalidInputError, match=r"list\.csv: .*no `path` or `subject` column"):
        read_source(folder(tmp_path / "x", content), confined=True)


def test_an_unrelated_or_broken_table_does_not_stop_a_folder_of_subjects(tmp_path):
    content = photos("s-a/1.jpg", "s-b/1.jpg") | {"s-a/x.csv": "x,y\n", "x.xlsx": b"PK\x03\x04.."}
    root = folder(tmp_path / "x", content)
    assert set(subjects(root)) == {"s-a/1.jpg", "s-b/1.jpg", "s-a/x.csv"}
    assert "damaged" in reasons(root)["x.xlsx"]


def test_each_archive_of_an_upload_is_a_batch_of_its_own(tmp_path):
    content = {
        "drop 1/s-a.zip": zipped(photos("1.jpg", "2.jpg")),
        "drop 1/more.zip": zipped(photos("s-b/1.jpg", "s-c/1.jpg") | {"in.zip": zipped({})}),
        "drop 1/torn.zip": zipped(photos("s-d/1.jpg"))[:-30],
        "report.docx": zipped({"[Content_Types].xml": "", "word/media/image1.jpg": photo("")}),
    }
    root = folder(tmp_path / "x", content)
    assert subjects(root, confined=True) == {
        "drop 1/s-a.zip/1.jpg": "s-a",
        "drop 1/s-a.zip/2.jpg": "s-a",
        "drop 1/more.zip/s-b/1.jpg": "s-b",
        "drop 1/more.zip/s-c/1.jpg": "s-c",
    }
    refused = reasons(root, confined=True)
    assert set(refused) == {"drop 1/more.zip/in.zip", "drop 1/torn.zip", "report.docx"}


def test_an_archive_in_a_subjects_folder_is_not_guessed_at(tmp_path):
    content = photos("s-a/1.jpg", "s-b/1.jpg") | {"s-a/more.zip": zipped(photos("trip/1.jpg"))}
    assert "by itself" in reasons(folder(tmp_path / "x", content))["s-a/more.zip"]


@pytest.mark.parametrize(
    ("head", "advice"),
    [(b"7z\xbc\xaf\x27\x1c", "ZIP or tar"), (b"\xd0\xcf\x11\xe0", "xlsx"), (b"\x93NUMPY", "npz")],
)
def test_a_format_that_is_not_read_gets_advice(tmp_path, head, advice):
    with pytest.raises(InvalidInputError, match=advice):
        read_source(saved(tmp_path / "batch.bin", head + bytes(50)))


def test_photos_and_a_plain_table_load_no_reader_of_other_kinds(tmp_path):
    root = folder(tmp_path / "x", {**photos("a/1.jpg"), "t.csv": "path,subject\na/1.jpg,José\n"})
    script = """
import pathlib, sys
before = set(sys.modules)
from facegallery.sources.read import read_source
assert len(list(read_source(pathlib.Path(sys.argv[1])))) == 1
heavy = {"charset_normalizer", "openpyxl", "tarfile", "zipfile", "gzip", "facegallery.sources.npz"}
assert not heavy & (sys.modules.keys() - before)
"""
    subprocess.run([sys.executable, "-c", script, root], check=True)
