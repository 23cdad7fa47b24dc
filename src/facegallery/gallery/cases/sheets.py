"""What one person is shown of a search. Pages, the API and exports all read it from here.

Names, ranks and scores are left out of the values themselves, so no template can leak them.
"""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, insert, select

from facegallery.core.casework import VIEWS, Stage
from facegallery.core.errors import InvalidInputError, NotFoundError
from facegallery.core.options import SearchOptions
from facegallery.core.results import Candidate, Finding
from facegallery.gallery import pictures, searches
from facegallery.gallery.access import Account
from facegallery.gallery.cases import candidates, files, independence, lineups
from facegallery.gallery.cases.candidates import Listed
from facegallery.gallery.cases.files import Case, Named
from facegallery.gallery.cases.lineups import Comparison, Lineup, Review, Standing
from facegallery.gallery.cases.probes import Edit
from facegallery.store import attachments, audit, jobs
from facegallery.store.store import Store
from facegallery.store.tables.cases import case_comparisons, case_unblindings

THUMBNAIL, FULL = 384, 2048  # the sides of views


@dataclass(frozen=True, slots=True)
class Identity:
    """What a blind review withholds of a candidate."""

    rank: int
    subject: str | None  # None once erased
    subject_id: int | None
    face_id: int
    score: float | None
    scores: dict[str, float]
    stranger_rate: float | None


@dataclass(frozen=True, slots=True)
class Entry:
    """A candidate as it is shown."""

    handle: str
    label: str
    erased: bool
    displaced: bool  # the subject remains, but not the record that the search found
    photos: list[str]  # handles
    identity: Identity | None


@dataclass(frozen=True, slots=True)
class Sheet:
    """A search, as one person may see it now."""

    id: int
    case: Case
    gallery: str | None  # None once erased
    created_by: Named
    created: float
    standing: Standing
    due: Stage | None
    obstacle: str  # why this person may not do the review that is due
    open_review: Review | None  # without its notes, unless it is this person's
    edits: list[Edit]
    options: SearchOptions | None
    error: str | None
    digests: dict[str, str]
    revealed: bool
    forewarned: bool  # this person has seen the ranks of a search like this one
    finding: Finding | None  # without candidates, strangers or pruning unless `revealed`
    files: dict[str, str]  # the job's, by role
    candidates: list[Entry]  # in the stored shuffle; none for who has no review and no right
    reviews: list[Review]
    mine: Review | None
    outcome: Review | None  # the conclusion that stands

    @property
    def reviewing(self) -> bool:
        """Whether this person holds the open review."""
        return self.mine is not None and self.mine == self.open_review

    @property
    def unseen(self) -> str:
        """Say which candidates no review can compare as they were found; empty if none."""
        warnings = []
        if count := sum(not (it.photos or it.erased or it.displaced) for it in self.candidates):
            warnings.append(
                f"There is no photo of {count} of the {len(self.candidates)} candidates, only an "
                "imported embedding. A review cannot compare such a candidate, or rule it out."
            )
        if labels := ", ".join(it.label for it in self.candidates if it.displaced):
            warnings.append(
                f"The record that the search found of candidate {labels} has since been erased, "
                "or dropped in a merge. Any photo that is shown is another of that subject's."
            )
        return " ".join(warnings)

    def entry(self, handle: str | None) -> Entry:
        """Return the candidate with this handle."""
        for entry in self.candidates:
            if entry.handle == handle:
                return entry
        raise NotFoundError("You are shown no such candidate in this search.")


def wait(store: Store, account: Account, case_id: int, search_id: int, seconds: float) -> bool:
    """Wait for a search's job, and say whether it has ended."""
    with store.db.read() as connection:
        files.load_for_work(connection, account, case_id)
        lineup = lineups.load(connection, case_id, search_id)
    return (
        lineup.standing is not Standing.SEARCHING or store.jobs.wait(lineup.job_id, seconds).ended
    )


def show(store: Store, account: Account, case_id: int, search_id: int) -> Sheet:
    """Return what this person may see of a search, and log that they saw it."""
    lineups.catch_up(store)
    with store.db.write() as connection:
        case = files.load_for_work(connection, account, case_id)
        sheet = read(connection, account, case, lineups.load(connection, case_id, search_id))
        note_shown(connection, account, sheet)
        return sheet


def note_shown(connection: Connection, account: Account, sheet: Sheet) -> None:
    """Log a view in the write that read it, and remember who is no longer blind."""
    if not sheet.candidates:
        return
    key = {"search_id": sheet.id, "user_id": account.id}
    if sheet.revealed and not connection.scalar(select(case_unblindings).filter_by(**key)):
        connection.execute(insert(case_unblindings), key)
    action = "review.view_ranked" if sheet.revealed else "review.view_blind"
    audit.record(connection, account.actor, action, case_id=sheet.case.id, search=sheet.id)


def revealed(account: Account, case: Case, lineup: Lineup) -> bool:
    """Say whether this person may see a search's names, ranks and scores. No role alone may."""
    mine = lineup.review_of(account)
    if lineup.final or mine is None:
        return lineup.final
    return bool(mine.locked or (case.ranked and mine.stage is Stage.FIRST))


def read(connection: Connection, account: Account, case: Case, lineup: Lineup) -> Sheet:
    """Build a sheet for somebody who works on the case. The caller calls `note_shown`."""
    open_ = revealed(account, case, lineup)
    try:
        search = searches.read(connection, jobs.get(connection, lineup.job_id))
    except NotFoundError:
        search = None
    finding = _finding(search.findings, open_) if search and search.findings else None
    scored = dict(enumerate(finding["candidates"], 1)) if finding else {}
    listed = candidates.of_search(connection, lineup.id) if lineup.lists_to(account) else []
    for it in listed:
        if it.subject and it.rank in scored:  # a finding knows a subject only while its face lasts
            scored[it.rank].update({"subject_id": it.subject.id, "subject": it.subject.name})
    seen = replace(
        lineup, reviews=[_review(connection, account, lineup, it) for it in lineup.reviews]
    )
    locked = [it for it in seen.reviews if it.locked]
    return Sheet(
        id=lineup.id,
        case=case,
        gallery=next((it.name for it in case.galleries if it.id == lineup.gallery_id), None),
        created_by=lineup.created_by,
        created=lineup.created,
        standing=lineup.standing,
        due=lineup.due,
        obstacle=independence.obstacle(connection, account, lineup),
        open_review=seen.open_review,
        edits=lineups.edits_of(connection, lineup),
        options=search.options if search else None,
        error=_failure(search),
        digests=search.digests if search else {},
        revealed=open_,
        forewarned=not open_ and independence.has_seen_ranks(connection, account, lineup),
        finding=finding,
        files=attachments.of_job(connection, lineup.job_id),
        candidates=[_entry(it, scored.get(it.rank), open_) for it in listed],
        reviews=seen.reviews,
        mine=seen.review_of(account),
        outcome=locked[-1] if lineup.standing in (Standing.VERIFIED, Standing.SETTLED) else None,
    )


def image(
    store: Store,
    account: Account,
    case_id: int,
    search_id: int,
    photo: str,
    *,
    candidate: str | None = None,
    view: str = "level",
    small: bool = False,
) -> bytes:
    """Return a view of a candidate's photo, or else of a probe. It is always of an original."""
    from facegallery.imaging import views

    if view not in VIEWS:
        raise InvalidInputError(f"view must be one of {', '.join(VIEWS)}.")
    with store.db.read() as connection:
        files.load_for_work(connection, account, case_id)
        lineup = lineups.load(connection, case_id, search_id)
        if candidate is None:
            edits = lineups.edits_of(connection, lineup)
            offered = {it.handle: (it.original, it.sighting) for it in edits}
        elif lineup.lists_to(account):
            photos = candidates.one(connection, search_id, candidate).photos
            offered = {handle: (it.digest, it.sighting) for handle, it in photos.items()}
        else:
            offered = {}
    digest, sighting = offered.get(photo, (None, None))
    if digest is None:
        raise NotFoundError("You are shown no such photo; it may have been erased.")
    eyes = tuple(map(tuple, sighting["eyes"])) if sighting else None
    side = THUMBNAIL if small else FULL
    return pictures.drawn(store, digest, views.square, side=side, eyes=eyes, level=view == "level")


def _failure(search: searches.Search | None) -> str | None:
    if search is None:
        return "Its record was erased."
    failed = search.ended and search.state != jobs.State.DONE
    return (search.error or "It was cancelled.") if failed else None


def _finding(findings: list[Finding], open_: bool) -> Finding:
    *refused, last = findings
    left_out = [f"Photo {it['probes'][0] + 1}: {it['reason']}" for it in refused]
    # Field by field, so that whatever a finding gains later is withheld until it is listed here.
    blind = Finding(
        probes=last["probes"],
        status=last["status"],
        reason=last["reason"],
        faces=last["faces"],
        searched=last["searched"],
        pruned=0,
        pruning="",  # whether to prune is decided by the scores
        strangers="",
        notes=[],
        repair=last["repair"],
        candidates=[],
    )
    finding = last.copy() if open_ else blind
    finding["notes"] = [*left_out, *last["notes"]]
    return finding


def _entry(listed: Listed, scored: Candidate | None, open_: bool) -> Entry:
    subject = listed.subject
    identity = Identity(
        rank=listed.rank,
        subject=subject.name if subject else None,
        subject_id=subject.id if subject else None,
        face_id=listed.face_id,
        score=scored["score"] if scored else None,
        scores=scored["scores"] if scored else {},
        stranger_rate=scored.get("stranger_rate") if scored else None,
    )
    return Entry(
        handle=listed.handle,
        label=listed.label,
        erased=subject is None,
        displaced=subject is not None and all(it.id != listed.face_id for it in subject.records),
        photos=list(listed.photos),
        identity=identity if open_ else None,
    )


def _review(connection: Connection, account: Account, lineup: Lineup, review: Review) -> Review:
    """Add a review's notes, or take its conclusion out."""
    mine = lineup.review_of(account)
    informed = mine is not None and (mine.locked or mine.stage is Stage.SETTLEMENT)
    if not (lineup.final or review == mine or (informed and review.locked)):
        return replace(review, grade=None, handle=None, reasons="")
    rows = connection.execute(select(case_comparisons).filter_by(review_id=review.id))
    return replace(
        review, comparisons={it.handle: Comparison(it.checklist, it.marks, it.notes) for it in rows}
    )
