"""Each person's work, and the list of a case's searches."""

from dataclasses import dataclass, replace

from sqlalchemy import Connection, select

from facegallery.core.casework import STAGES, Stage
from facegallery.gallery import access
from facegallery.gallery.access import Account, Role
from facegallery.gallery.cases import files, independence, lineups
from facegallery.gallery.cases.files import Case, Named
from facegallery.gallery.cases.lineups import Lineup, Standing
from facegallery.store.jobs import State
from facegallery.store.store import Store
from facegallery.store.tables.cases import (
    case_edits,
    case_probes,
    case_search_edits,
    case_searches,
    cases,
)
from facegallery.store.tables.jobs import jobs


@dataclass(frozen=True, slots=True)
class Task:
    """Something that waits for this person: a probe, a search, or with neither the case itself."""

    task: str
    case_id: int
    reference: str
    since: float
    started: bool = False
    search_id: int | None = None
    probe_id: int | None = None


@dataclass(frozen=True, slots=True)
class Summary:
    """A search, with nothing of its candidates or conclusions."""

    id: int
    gallery: str | None
    created_by: Named
    created: float
    standing: Standing
    reviewer: Named | None  # who is working on it


def summaries(store: Store, account: Account, case_id: int) -> list[Summary]:
    """List a case's searches for anybody who may read its record."""
    lineups.catch_up(store)
    with store.db.read() as connection:
        names = {it.id: it.name for it in files.load(connection, account, case_id).galleries}
        found = lineups.find(connection, case_searches.c.case_id == case_id)
    return [
        Summary(
            it.id,
            names.get(it.gallery_id),
            it.created_by,
            it.created,
            it.standing,
            it.open_review.examiner if it.open_review else None,
        )
        for it in found
    ]


def tasks(store: Store, account: Account) -> list[Task]:
    """List what waits for this person, oldest first."""
    lineups.catch_up(store)
    theirs = select(cases.c.id).where(files.visible(account))
    unfinished = case_searches.c.closed.is_(None), case_searches.c.case_id.in_(theirs)
    with store.db.read() as connection:
        found = _probe_tasks(connection, account)
        for lineup in lineups.find(connection, *unfinished):
            case = files.load(connection, account, lineup.case_id)
            if case.worked_by(account) and (
                task := _review_task(connection, account, case, lineup)
            ):
                found.append(task)
    return sorted(found, key=lambda task: task.since)


def _review_task(
    connection: Connection, account: Account, case: Case, lineup: Lineup
) -> Task | None:
    if lineup.due is None:
        return None
    since = max(it.locked or lineup.created for it in lineup.reviews)
    review = Task(STAGES[lineup.due], case.id, case.reference, since, search_id=lineup.id)
    team = [access.load(connection, member.id) for member in case.members]
    able = [it.id for it in team if _can_work(case, it)]
    if taken := lineup.open_review:
        if taken.examiner.id == account.id:
            return replace(review, started=True)
        gone = not _can_work(case, access.load(connection, taken.examiner.id))
        if gone and account.holds(Role.SUPERVISOR):
            return replace(review, task="Release an abandoned review")
        return None
    called = account.id in able or lineup.due is Stage.SETTLEMENT
    if called and not independence.obstacle(connection, account, lineup):
        return review
    free = any(it.id in able and not independence.obstacle(connection, it, lineup) for it in team)
    if not free and lineup.due is not Stage.SETTLEMENT and case.led_by(account):
        return Task("Add an examiner to the team", case.id, case.reference, since)
    return None


def _can_work(case: Case, account: Account) -> bool:
    reaches = all(account.reaches(it.id) for it in case.galleries)
    return reaches and not account.disabled and case.worked_by(account)


def _probe_tasks(connection: Connection, account: Account) -> list[Task]:
    searched = case_edits.c.id.in_(select(case_search_edits.c.edit_id))
    done = select(case_edits.c.id).where(
        case_edits.c.probe_id == case_probes.c.id,
        searched | (case_edits.c.suitability == "unsuitable"),
    )
    waiting = (
        select(case_probes, cases.c.reference)
        .join_from(case_probes, cases, case_probes.c.case_id == cases.c.id)
        .join(jobs, jobs.c.id == case_probes.c.job_id)
        .where(case_probes.c.created_by == account.id, case_probes.c.digest.is_not(None))
        .where(jobs.c.state != State.FAILED)  # nothing can be done with an unreadable probe
        .where(files.visible(account), ~done.exists())
    )
    return [
        Task("Assess and search a probe", it.case_id, it.reference, it.created, probe_id=it.id)
        for it in connection.execute(waiting)
    ]
