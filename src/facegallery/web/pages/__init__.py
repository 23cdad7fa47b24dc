"""The pages. Each module with a `blueprint` is registered; `web.navigation` finds its links."""

from apiflask import APIBlueprint

WAIT_SECONDS = 2  # for a job's end, before a page is answered without it


def page_blueprint(module: str) -> APIBlueprint:
    """Return the blueprint of a page module, given its `__name__`, and named as its file is."""
    return APIBlueprint(module.rpartition(".")[2], module, enable_openapi=False)
