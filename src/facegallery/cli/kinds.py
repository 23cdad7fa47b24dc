"""Kinds of value that several commands take."""

import click

ID = click.IntRange(1, 10**15)
DAY = click.DateTime(["%Y-%m-%d"])
