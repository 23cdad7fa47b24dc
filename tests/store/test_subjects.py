from facegallery.sources.read import read_source
from tests.steps import enrol


def test_a_row_past_a_limit_is_rejected_alone(store, orl, tmp_path):
    photo, table = orl["sample-01"][0], tmp_path / "table.csv"
    rows = [f"{'s' * 256},", f"sample-01,{'n' * 10_001}", f"{'s' * 255},{'n' * 10_000}"]
    table.write_text("path,subject,note\n" + "".join(f"{photo},{row}\n" for row in rows))
    name, note, sound = enrol(store, read_source(table))
    assert (name.status, note.status, sound.status) == ("rejected", "rejected", "enrolled")
    assert "255 characters" in name.reason and "`note`" in note.reason
