import csv
import datetime
import io
import itertools
import sys
import zipfile

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facegallery.core.errors import InvalidInputError, LimitError
from facegallery.core.names import clean
from facegallery.sources.read import read_source
from facegallery.sources.table import open_table
from tests.sources.making import folder, photo, photos, reasons, saved, subjects, zipped

PLAIN = "path,subject,Home Town\na/1.jpg,001,Besançon\na/2.jpg,Muñoz,\n"


@pytest.fixture
def table(tmp_path):
    folder(tmp_path, photos("a/1.jpg", "a/2.jpg", "José/1.jpg"))
    return lambda content, name="list.csv": saved(tmp_path / name, content)


def workbook(*rows, formats=(), change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    change(book)
    packed = io.BytesIO()
    book.save(packed)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        *(PLAIN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n,,,,\n")),
        "sep=:\n" + PLAIN.replace(",", ":"),
        'Intake, "spring" part;\n\n' + PLAIN,
        PLAIN.replace("path,subject", '" Path","SUBJECT\u00a0"'),
        PLAIN.replace("001", '="001"'),
        PLAIN.replace("\na/2", "\npath,subject,Home Town\na/2"),
        PLAIN.removesuffix(",\n"),
        workbook(["Intake"], [], *(line.split(",") for line in PLAIN.splitlines())),
    ],
    ids=itertools.count(),
)
def test_every_way_of_saving_a_table_reads_the_same(table, content):
    found = [(e.path, e.subject, e.content, e.metadata) for e in read_source(table(content))]
    assert found == [
        ("a/1.jpg", "001", photo("a/1.jpg"), {"home town": "Besançon"}),
        ("a/2.jpg", "Muñoz", photo("a/2.jpg"), {}),
    ]


@pytest.mark.parametrize(("codec", "name"), [("cp1251", "Образец Один"), ("cp932", "見本一号")])
def test_other_scripts_are_read_in_their_windows_code_page(table, codec, name):
    assert subjects(table(f"path,subject\na/1.jpg,{name}\n".encode(codec))) == {"a/1.jpg": name}


@pytest.mark.parametrize("codec", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("filler", ["plain", "éé"])
def test_the_encoding_of_a_long_table_holds_to_its_last_row(codec, filler):
    text = "path,subject\n" + f"a/1.jpg,Andr{filler[:1]}\n" * 12_000 + "a/2.jpg,Muñoz\n"
    assert list(open_table(io.BytesIO(text.encode(codec))))[-1].subject == "Muñoz"


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.text(st.characters(categories="LNPZ") | st.sampled_from(',;"\n\t')), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_a_csv_writer_wrote_comes_back(notes, separator, codec):
    text = io.StringIO(newline="")
    rows = [["note", "subject", "path"], *([note, "007", "1.jpg"] for note in notes)]
    csv.writer(text, delimiter=separator).writerows(rows)
    found = open_table(io.BytesIO(text.getvalue().encode(codec)))
    assert [row.metadata.get("note", "") for row in found] == [clean(note) for note in notes]


def test_an_empty_subject_stays_empty_and_a_missing_column_takes_the_given_one(table):
    assert subjects(table("path,subject\na/1.jpg,\n"), subject="s-z") == {"a/1.jpg": ""}
    assert subjects(table("path\na/1.jpg\n"), subject="s-z") == {"a/1.jpg": "s-z"}


@pytest.mark.parametrize(
    "path",
    [
        "JOSE\u0301\\1.JPG",
        ".\\José\\1.jpg",
        '"""D:\\Case 4\\José\\1.jpg"""',
        "\\\\nas\\x\\josé\\1.jpg",
    ],
)
def test_a_path_written_on_another_system_finds_its_file(table, path):
    (entry,) = read_source(table(f"path,subject\n{path},s\n"))
    assert entry.content == photo("José/1.jpg")


def test_windows_paths_that_differ_never_meet_in_one_file(table):
    table(photo("one of them"), "1.jpg")
    assert subjects(table("path,subject\nC:\\x\\p\\1.jpg,s-p\nC:\\x\\q\\1.jpg,s-q\n")) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that differ only in case")
def test_a_path_with_two_matches_is_refused(table):
    table(photo("x"), "Ab.jpg")
    table(photo("y"), "aB.jpg")
    assert "Ab.jpg or aB.jpg" in reasons(table("path,subject\nab.jpg,s\n"))["ab.jpg"]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("gone.jpg,s,", "does not exist"),
        ("a,s,", "folder"),
        (",s,", "Row 2 has no path"),
        ("a\0.jpg,s,", "control character"),
        ("x" * 5000 + ",s,", "does not exist"),
        ("a/1.jpg,Doe, J,note", "more cells than the header"),
        ("a/1.jpg,1.23457E+15,", "Format the column as text"),
        ("a/1.jpg,#N/A,", "Format the column as text"),
    ],
    ids=lambda text: text[:20].replace("\0", ""),
)
def test_a_bad_row_is_refused_alone(table, row, reason):
    bad, good = read_source(table(f"path,subject,note\n{row}\na/2.jpg,s-b,\n"))
    assert reason in bad.content.reason
    assert good.content == photo("a/2.jpg")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,subject\na/1.jpg,s\n", "no `path` column"),
        ("path,name\na/1.jpg,s\n", "no `subject` column"),
        ("", "no `path` or `subject` column"),
        ("path,subject,Subject\na/1.jpg,s,t\n", "2 columns named `subject`"),
        ('path,subject\na/1.jpg,s\na/2.jpg,"s\na/3.jpg,t\n', "line 3"),
        (b"\xef\xbb\xbfpath,subject\na/1.jpg,\x81\x98\n", "Save it as CSV UTF-8"),
        (workbook(["path", "subject"])[:-40], "damaged"),
        (zipped({"xl/workbook.xml": "<"}), "damaged"),
        (
            workbook(["path", "subject"], change=lambda book: book.copy_worksheet(book.active)),
            "Sheet and Sheet Copy",
        ),
    ],
    ids=itertools.count(),
)
def test_a_fault_of_the_whole_table_is_raised_before_any_entry(table, content, message):
    with pytest.raises(InvalidInputError, match=message):
        read_source(table(content))


def test_too_many_columns_are_refused(table):
    with pytest.raises(LimitError, match="200"):
        read_source(table("path,subject," + ",".join(f"c{n}" for n in range(201))))


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (1, "000", "001"),
        (1234, "000", "1234"),
        (7.0, "General", "7"),
        (1234, "#,##0", "1234"),
        (42, '"ID-"0000', "ID-0042"),
        (12345, "000\\-000", "012-345"),
        (0.1 + 0.2, "General", "0.3"),
        (True, "General", "TRUE"),
        (datetime.date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "m/d/yy h:mm", "2024-02-01T09:30:00"),
    ],
)
def test_workbook_cells_become_the_text_they_stand_for(table, value, number_format, text):
    formats = [("B2", number_format), ("C2", number_format)]
    content = workbook(["path", "subject", "x"], ["a/1.jpg", value, value], formats=formats)
    (entry,) = read_source(table(content, "list.xlsx"))
    assert (entry.subject, entry.metadata) == (text, {"x": text})


def test_the_table_may_follow_a_cover_sheet_and_understate_its_size(table):
    rows = ["path", "subject"], ["a/1.jpg", "s"], ["a/2.jpg", "s"]
    content = workbook(*rows, change=lambda book: book.create_sheet("Cover", 0))
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        parts = {name: book.read(name).replace(b"A1:B3", b"A1:B2") for name in book.namelist()}
    assert list(subjects(table(zipped(parts), "list.xlsx"))) == ["a/1.jpg", "a/2.jpg"]
