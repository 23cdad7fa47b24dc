"""The PDF report of a case, worded as an investigative lead."""

from importlib.metadata import version

from facegallery.core import measured
from facegallery.core.casework import COMPONENTS, GRADES, OBSERVATIONS, STAGES, SUITABILITY
from facegallery.core.options import DEFAULT_MODEL
from facegallery.core.wording import moment, one_in
from facegallery.gallery.access import Account
from facegallery.gallery.cases import dossier as dossiers
from facegallery.gallery.cases.dossier import Dossier
from facegallery.gallery.cases.lineups import Review, Standing
from facegallery.gallery.cases.probes import Edit, Probe
from facegallery.gallery.cases.sheets import Entry, Sheet
from facegallery.gallery.cases.typesetting import Document
from facegallery.imaging import views
from facegallery.store.files import digest_of
from facegallery.store.store import Store

_PICTURE_SIDE = 700
_LEAD = (
    "This report gives investigative leads only. It identifies nobody, and is not by itself "
    "grounds for an arrest or any other action against a person. A lead must be confirmed or "
    "ruled out by independent evidence."
)
_LIMITS = (
    "A search always returns the most similar people, whether or not the person is in the "
    "gallery. Finding no lead does not show that the person is absent from it.",
    "A score is a similarity. Neither it nor the stranger rate is the chance that a candidate is "
    "the person.",
    "Small, blurred, turned, covered or old photos, and larger galleries, give more errors. Error "
    "rates can differ between groups of people, and relatives and strangers can look alike.",
    "A grade is an examiner's opinion. The error rates above are those of the search alone; "
    "the examiners' own were not measured.",
)


def export(store: Store, account: Account, case_id: int) -> bytes:
    """Make the report, and log that it was made."""
    data = render(store, dossiers.gather(store, account, case_id))
    dossiers.note_export(store, account, case_id, "report", digest_of(data))
    return data


def render(store: Store, dossier: Dossier) -> bytes:
    """Set the report."""
    case = dossier.case
    document = Document("Investigative lead report", "Investigative lead. Not an identification.")
    document.heading("Investigative lead report", 0)
    document.callout(_LEAD)
    ranked = ""
    if case.ranked and case.ranked_by:
        ranked = (
            f"{case.ranked_by.name} opened this case for ranked review on {moment(case.ranked)}, "
            f"which shows first examiners names, ranks and scores. Reason: {case.ranked_reason}"
        )
    document.facts(
        [
            ("Reference", case.reference),
            ("Requester", case.requester),
            ("Purpose", case.purpose),
            ("Legal basis", case.legal_basis),
            ("Permitted galleries", ", ".join(it.name for it in case.galleries)),
            ("Opened", f"{moment(case.created)} by {case.created_by.name}"),
            ("Ranked review", ranked),
            ("Report made", f"{moment(dossier.made)} by {dossier.made_by}"),
            ("Software", f"facegallery {version('facegallery')}"),
        ]
    )
    document.heading("Results")
    if not dossier.sheets:
        document.text("No search has been made in this case.")
    for sheet in dossier.sheets:
        document.text(f"Search {sheet.id}. {_result(sheet)}")
    _error_rates(document, dossier)
    for probe in dossier.probes:
        _probe(document, probe)
    for sheet in dossier.sheets:
        _search(document, store, dossier, sheet)
    if document.escaped:
        document.text(
            "A character that this report cannot set is written as its Unicode code point in "
            "brackets, in reading order. The disclosure bundle holds the text as it was typed."
        )
    return document.finish()


def _name(entry: Entry) -> str:
    return (entry.identity and entry.identity.subject) or "(erased since the search)"


def _conclusion(sheet: Sheet, review: Review) -> str:
    grade = GRADES[review.grade or ""]
    if review.handle is None:
        return f"{grade}."
    entry = sheet.entry(review.handle)
    return f"{grade}: candidate {entry.label}, {_name(entry)}."


def _result(sheet: Sheet) -> str:
    warning = f"{sheet.finding['reason']} {sheet.unseen}".strip() if sheet.finding else ""
    if sheet.outcome is not None:
        checked = "A second examiner reached the same conclusion without seeing the first."
        if sheet.standing is Standing.SETTLED:
            checked = "The two examiners disagreed, and a supervisor settled it."
        if not all(it.blind for it in sheet.reviews if it.locked):
            checked += " Not every review was blind."
        return f"{_conclusion(sheet, sheet.outcome)} {checked} {warning}"
    if sheet.due:
        return f"Preliminary: it is {sheet.standing}, and gives no lead yet. {warning}"
    if sheet.error or sheet.standing is Standing.FAILED:
        return f"It gave no result, so nobody is ruled out. {sheet.error or warning}"
    return f"It gave no candidates. {warning}"


def _error_rates(document: Document, dossier: Dossier) -> None:
    document.heading("Measured error rates and limits")
    document.text(
        f"These were measured on {measured.DATA}, with a gallery of "
        f"{measured.GALLERY_SUBJECTS:,} people, {measured.MATED_PROBES:,} probes of enrolled "
        f"people and {measured.STRANGER_PROBES:,} of strangers. They hold only for the default "
        f"model ({DEFAULT_MODEL}) on photos of that kind. The default method re-ranks by the "
        "detail of faces if the gallery is large enough and holds it."
    )
    rows = [
        (f"The enrolled person is not {'first' if rank == 1 else f'in the first {rank}'}", rate)
        for rank, rate in measured.MISSES.items()
    ]
    rows += [
        (f"The enrolled person is missed at a score that {fpir:.0%} of strangers reach", rate)
        for fpir, rate in measured.FNIR.items()
    ]
    cells = [(error, *(f"{rate:.1%}" for rate in rates)) for error, rates in rows]
    columns = ["With detail", "Without detail"]
    document.table(["Error", *columns], cells, [9, 2, 2])
    for sheet in dossier.sheets:
        if not (sheet.finding and sheet.options):
            continue
        default = sheet.digests.keys() >= measured.MODEL_FILES
        if not (default and sheet.options.method in measured.METHODS):
            document.callout(
                f"These rates do not apply to search {sheet.id}: it used another method or model."
            )
        else:
            detailed = {"detail" in it["scores"] for it in sheet.finding["candidates"]} == {True}
            document.text(f"For search {sheet.id}, read the column “{columns[not detailed]}”.")
    for limit in _LIMITS:
        document.text(limit)


def _probe(document: Document, probe: Probe) -> None:
    document.heading(f"Probe {probe.id}")
    made = "It is a generated or retouched image, and supports no conclusion."
    document.facts(
        [
            ("Added", f"{moment(probe.created)} by {probe.created_by.name}"),
            ("SHA-256", probe.digest or ""),
            ("Warning", probe.error or (made if probe.generated else "")),
            *((f"Edit {edit.id}", _edit(edit)) for edit in probe.edits),
        ]
    )


def _edit(edit: Edit) -> str:
    did = f"picked face {edit.face}" if edit.face else "took the whole photo"
    if edit.eyes:
        did = "placed the eyes at " + " and ".join(f"({x:g}, {y:g})" for x, y in edit.eyes)
    lines = [f"{edit.created_by.name} {did} on {moment(edit.created)}.", edit.error or ""]
    if edit.sighting:
        quality = edit.sighting["quality"]
        lines.append(
            f"Measured quality: {quality['verdict']}, with {quality['eye_distance']:.0f} pixels "
            f"between the eyes. {' '.join(quality['remarks'])}"
        )
    if edit.suitability and edit.assessed and edit.assessed_by:
        by = f"{edit.assessed_by.name}, {moment(edit.assessed)}"
        lines.append(f"{SUITABILITY[edit.suitability]} ({by}). {edit.remarks}")
    return "\n".join(filter(None, lines))


def _search(document: Document, store: Store, dossier: Dossier, sheet: Sheet) -> None:
    document.heading(f"Search {sheet.id}")
    document.callout(_result(sheet))
    facts = [
        ("Gallery", sheet.gallery or "(erased)"),
        ("Run", f"{moment(sheet.created)} by {sheet.created_by.name}"),
        ("Searched for", ", ".join(f"edit {it.id} of probe {it.probe_id}" for it in sheet.edits)),
    ]
    if options := sheet.options:
        filters = (f"{key} is {' or '.join(values)}" for key, values in options.filters.items())
        facts += [("Method", options.method), ("Only subjects whose", "; ".join(filters))]
    if finding := sheet.finding:
        repair = finding["repair"]
        repaired = repair and (
            f"{repair['hidden']:.0%} of the face was hidden, and was generated by "
            f"{repair['method']} for the search alone. Examiners compared the original."
        )
        facts += [
            ("Faces searched", f"{finding['searched']:,}"),
            ("Pruning", finding["pruning"]),
            ("Repair", repaired or ""),
            ("Notes", "\n".join(finding["notes"])),
            ("What the scores mean", finding["strangers"]),
        ]
    document.facts(facts)
    _pictures(document, store, dossier, sheet)
    for review in sheet.reviews:
        _review(document, sheet, review)
    if sheet.candidates:
        document.heading("All candidates", 2)
        document.text("Being listed here is no ground for suspicion of anybody.")
        header = ["Rank", "Shown as", "Subject", "Score", "A stranger scores as high in"]
        rows = sorted(map(_candidate_row, sheet.candidates), key=lambda row: int(row[0]))
        document.table(header, rows, [1, 1.5, 4, 1.3, 4.2])


def _candidate_row(entry: Entry) -> list[str]:
    identity = entry.identity
    assert identity is not None  # a dossier holds only revealed sheets
    score = "" if identity.score is None else f"{identity.score:.3f}"
    rate = "not known" if identity.stranger_rate is None else one_in(identity.stranger_rate)
    return [str(identity.rank), entry.label, _name(entry), score, rate]


def _pictures(document: Document, store: Store, dossier: Dossier, sheet: Sheet) -> None:
    shown = [(it.original, it.sighting, f"Probe {it.probe_id}") for it in sheet.edits]
    # Only a lead that stands is pictured, so that no other face is passed around with it.
    if sheet.outcome and sheet.outcome.handle:
        entry = sheet.entry(sheet.outcome.handle)
        for record in (dossier.photos[handle] for handle in entry.photos[:1]):
            shown.append((record.digest, record.sighting, f"Candidate {entry.label}"))
    document.pictures(
        [
            (
                views.square(
                    store.files.read(digest), _PICTURE_SIDE, face["eyes"] if face else None
                ),
                f"{caption}. Turned, scaled and cut; otherwise unchanged.",
            )
            for digest, face, caption in shown
            if digest
        ]
    )


def _review(document: Document, sheet: Sheet, review: Review) -> None:
    document.heading(f"{STAGES[review.stage]} by {review.examiner.name}", 2)
    if not review.locked:
        released = review.released and f"It was released unfinished on {moment(review.released)}."
        document.text(released or "It has no conclusion.")
        return
    sight = "Blind: candidates were shuffled, without names, ranks or scores."
    if not review.blind:
        sight = "Not blind: the examiner had seen the ranks of this or a like search."
    facts = [
        ("Conclusion", _conclusion(sheet, review)),
        ("Reasons", review.reasons),
        ("Locked", moment(review.locked)),
        ("Conditions", sight),
    ]
    for entry in sheet.candidates:
        if noted := review.comparisons.get(entry.handle):
            lines = []
            for observation, word in OBSERVATIONS.items():
                parts = [it for it in COMPONENTS if noted.checklist.get(it) == observation]
                if parts:
                    lines.append(f"{word}: {'; '.join(COMPONENTS[it].lower() for it in parts)}.")
            facts.append((f"Candidate {entry.label}", "\n".join([*lines, noted.notes]).strip()))
    document.facts(facts)
