"""The pictures of a lip comparison within a case, where a candidate is named by its handle."""

from facegallery.core.errors import NotFoundError
from facegallery.gallery import lips, searches
from facegallery.gallery.access import Account
from facegallery.gallery.cases import candidates, files, lineups
from facegallery.store import jobs
from facegallery.store.store import Store


def picture(
    store: Store, account: Account, case_id: int, search_id: int, handle: str, side: str, step: str
) -> bytes:
    """Return, as a PNG, one step of the lip of a probe (`probe-0` and on) or of the `candidate`."""
    with store.db.read() as connection:
        files.load_for_work(connection, account, case_id)
        lineup = lineups.load(connection, case_id, search_id)
        if not lineup.lists_to(account):
            raise NotFoundError("You are shown no such candidate in this search.")
        rank = candidates.one(connection, search_id, handle).rank
        search = searches.read(connection, jobs.get(connection, lineup.job_id))
    return lips.compare(store, search, len(search.findings), rank).png(side, step)
