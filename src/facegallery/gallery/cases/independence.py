"""Whether a person may review a search, and whether they are still blind to it."""

from sqlalchemy import CompoundSelect, Connection, Select, select, union

from facegallery.core.casework import Stage
from facegallery.gallery import tokens
from facegallery.gallery.access import Account, Role
from facegallery.gallery.cases.lineups import Lineup
from facegallery.store.jobs import SEARCH
from facegallery.store.tables.audit import audit
from facegallery.store.tables.cases import (
    case_edits,
    case_jobs,
    case_probes,
    case_reviews,
    case_search_edits,
    case_searches,
    case_unblindings,
)
from facegallery.store.tables.jobs import job_files, jobs

_PHOTOS = case_search_edits.join(case_edits).join(case_probes)


def obstacle(connection: Connection, account: Account, lineup: Lineup) -> str:
    """Say why this person may not do the review that is due; empty if they may.

    It goes by the person, so neither a second role nor a token gets round it.
    """
    if lineup.due is None:
        return "This search needs no review now."
    if lineup.due is Stage.FIRST:
        return ""
    if lineup.due is Stage.SETTLEMENT and not account.holds(Role.SUPERVISOR):
        return "The two conclusions differ, and a supervisor settles that."
    if any(it.examiner.id == account.id and it.stage != lineup.due for it in lineup.reviews):
        return "You have reviewed this search, so somebody else must do the next review."
    began = select(case_reviews.c.id).where(
        case_reviews.c.user_id == account.id,
        case_reviews.c.stage == Stage.FIRST,
        case_reviews.c.search_id.in_(_of_same_photo(lineup)),
    )
    if connection.scalar(began.limit(1)) or _searched_outside(connection, account, lineup):
        return "You have made or begun another search of this photo, so you are not independent."
    return ""


def has_seen_ranks(connection: Connection, account: Account, lineup: Lineup) -> bool:
    """Say whether this person was shown how this gallery ranks, in this case or for this photo."""
    in_case = select(case_searches.c.id).where(
        case_searches.c.case_id == lineup.case_id, case_searches.c.gallery_id == lineup.gallery_id
    )
    akin: CompoundSelect[int] = union(in_case, _of_same_photo(lineup))
    shown = select(case_unblindings.c.search_id).where(
        case_unblindings.c.user_id == account.id, case_unblindings.c.search_id.in_(akin)
    )
    return (
        bool(connection.scalar(shown.limit(1)))
        or _searched_outside(connection, account, lineup)
        or _was_shown_outside(connection, account, lineup)
        or _had_shorter_list(connection, account, lineup)
    )


def _had_shorter_list(connection: Connection, account: Account, lineup: Lineup) -> bool:
    """Say whether this person has reviewed a shorter list for the photo: this one's best ranks."""
    theirs = (
        select(jobs.c.id, jobs.c.params)
        .join_from(case_searches, jobs, jobs.c.id == case_searches.c.job_id)
        .where(
            case_searches.c.id.in_(_of_same_photo(lineup)),
            (case_searches.c.id == lineup.id)
            | case_searches.c.id.in_(
                select(case_reviews.c.search_id).where(case_reviews.c.user_id == account.id)
            ),
        )
    )
    tops = {job_id: params["options"]["top"] for job_id, params in connection.execute(theirs)}
    return any(top < tops.get(lineup.job_id, 0) for top in tops.values())


def _searched_outside(connection: Connection, account: Account, lineup: Lineup) -> bool:
    """Say whether this person searched the gallery for the same file, outside any case."""
    theirs = jobs.c.actor.in_(tokens.actors(connection, account.id))
    return connection.scalar(_outside(lineup).where(theirs).limit(1)) is not None


def _was_shown_outside(connection: Connection, account: Account, lineup: Lineup) -> bool:
    """Say whether this person opened such a search of somebody else's, as a supervisor may."""
    views = select(audit.c.id).where(
        audit.c.actor.in_(tokens.actors(connection, account.id)),
        audit.c.action.in_(["search.view", "lips.view"]),
        audit.c.details.contains(jobs.c.id),
    )
    return connection.scalar(_outside(lineup).where(views.exists()).limit(1)) is not None


def _outside(lineup: Lineup) -> Select[str]:
    """Select the searches, outside any case, of the same gallery for any of the same originals."""
    return (
        select(jobs.c.id)
        .join_from(jobs, job_files)
        .where(
            job_files.c.digest.in_(_originals(lineup)),
            jobs.c.kind == SEARCH,
            jobs.c.gallery_id == lineup.gallery_id,
            ~select(case_jobs).where(case_jobs.c.job_id == jobs.c.id).exists(),
        )
    )


def _originals(lineup: Lineup) -> Select[str]:
    own = case_search_edits.c.search_id == lineup.id
    return select(case_probes.c.digest).select_from(_PHOTOS).where(own).correlate(None)


def _of_same_photo(lineup: Lineup) -> Select[int]:
    """Select the searches, in any case, of the same gallery for any of the same originals."""
    return (
        select(case_searches.c.id)
        .select_from(
            _PHOTOS.join(case_searches, case_searches.c.id == case_search_edits.c.search_id)
        )
        .where(
            case_searches.c.gallery_id == lineup.gallery_id,
            case_probes.c.digest.in_(_originals(lineup)),
        )
    )
