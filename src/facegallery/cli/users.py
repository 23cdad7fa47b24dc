"""`facegallery users` and `facegallery tokens`."""

from collections.abc import Sequence
from dataclasses import asdict

import click

from facegallery.cli import output
from facegallery.cli.asking import new_password
from facegallery.cli.context import actor, open_runtime
from facegallery.cli.kinds import ID
from facegallery.gallery import accounts, galleries
from facegallery.gallery import tokens as api_tokens
from facegallery.gallery.access import Role
from facegallery.store.store import Store

_roles = click.option(
    "--role",
    "roles",
    multiple=True,
    type=click.Choice([str(it) for it in Role]),
    help="Repeatable.",
)
_galleries = click.option("--gallery", "names", multiple=True, help="Open this one. Repeatable.")
_all = click.option("--all-galleries", is_flag=True, help="Open all, present and future.")


@click.group()
def users() -> None:
    """Manage accounts. A password is asked for, or read from standard input."""


@users.command("list")
@output.json_option
def list_users(as_json: bool) -> None:
    """List the accounts."""
    store = open_runtime().store
    every = galleries.every(store)
    rows = [
        {
            "id": user.id,
            "name": user.name,
            "roles": _listed(sorted(user.roles), as_json),
            "all_galleries": user.gallery_ids is None,
            "galleries": _listed([it.name for it in every if user.reaches(it.id)], as_json),
            "disabled": user.disabled,
        }
        for user in accounts.every(store)
    ]
    output.listing(rows, ("id", "name", "roles", "all_galleries", "galleries", "disabled"), as_json)


@users.command()
@click.argument("name")
@_roles
@_galleries
@_all
def add(name: str, roles: Sequence[str], names: Sequence[str], all_galleries: bool) -> None:
    """Add an account."""
    if not roles:
        raise click.UsageError("Give at least one --role.")
    store = open_runtime().store
    reach = _reach(store, names, all_galleries)
    user = accounts.create(store, actor(), name, new_password(), list(map(Role, roles)), reach)
    output.note(f"Added {user.name}.")
    if user.gallery_ids == frozenset():
        output.note("It reaches no gallery until `facegallery users set` opens one.")


@users.command("set")
@click.argument("name")
@_roles
@_galleries
@_all
def set_access(name: str, roles: Sequence[str], names: Sequence[str], all_galleries: bool) -> None:
    """Replace an account's roles, its galleries, or both."""
    if not (roles or names or all_galleries):
        raise click.UsageError("Give --role, --gallery or --all-galleries.")
    store = open_runtime().store
    user = accounts.named(store, name)
    reach = _reach(store, names, all_galleries) if names or all_galleries else user.gallery_ids
    accounts.set_access(store, actor(), user.id, list(map(Role, roles)) or user.roles, reach)


@users.command()
@click.argument("name")
def password(name: str) -> None:
    """Set an account's password, and end its sessions."""
    store = open_runtime().store
    accounts.set_password(store, actor(), accounts.named(store, name).id, new_password())
    output.note("The password is set. The account is signed out, but its tokens go on working.")


@users.command()
@click.argument("name")
def disable(name: str) -> None:
    """Shut an account out, with its sessions and tokens."""
    store = open_runtime().store
    accounts.set_disabled(store, actor(), accounts.named(store, name).id, True)


@users.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled account in again."""
    store = open_runtime().store
    accounts.set_disabled(store, actor(), accounts.named(store, name).id, False)


@click.group()
def tokens() -> None:
    """Manage API tokens."""


@tokens.command()
@click.argument("user")
@click.option("--label", default="command line", show_default=True, help="What will use it.")
@click.option("--days", type=int, help="Until it expires. By default it lasts until revoked.")
@output.json_option
def create(user: str, label: str, days: int | None, as_json: bool) -> None:
    """Print a new token that acts as USER. It cannot be shown again."""
    store = open_runtime().store
    token, secret = api_tokens.create(store, actor(), accounts.named(store, user).id, label, days)
    if as_json:
        output.emit({**asdict(token), "token": secret})
    else:
        click.echo(secret)


@tokens.command("list")
@output.json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their secrets."""
    store = open_runtime().store
    every = api_tokens.every(store)
    names = {user.id: user.name for user in accounts.every(store)}
    rows = [{**asdict(it), "user": names[it.user_id], "state": it.state} for it in every]
    output.listing(rows, ("id", "user", "label", "state"), as_json)


@tokens.command()
@click.argument("token_id", metavar="ID", type=ID)
def revoke(token_id: int) -> None:
    """End a token for good."""
    api_tokens.revoke(open_runtime().store, actor(), token_id)


def _reach(store: Store, names: Sequence[str], all_galleries: bool) -> list[int] | None:
    if names and all_galleries:
        raise click.UsageError("Give --gallery or --all-galleries, not both.")
    return None if all_galleries else [galleries.named(store, name).id for name in names]


def _listed(values: Sequence[str], as_json: bool) -> Sequence[str]:
    return values if as_json else ", ".join(values)
