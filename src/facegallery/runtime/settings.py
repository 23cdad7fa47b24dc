"""The settings, all of which are environment variables."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import platformdirs

from facegallery.core.errors import InvalidInputError
from facegallery.core.limits import LEASE_SECONDS
from facegallery.imaging.models.store import default_folder


@dataclass(frozen=True, slots=True)
class Settings:
    """Where things are kept, and how much of the machine is used."""

    home: Path
    models: Path
    database_url: str | None = None  # None: SQLite in the home
    broker_url: str | None = None  # None: workers run inside each command
    cores: int = 1
    detector: str = "dlib"
    shards: int = 0  # 0: each search worker holds the whole index
    shard_seconds: int = 10
    lease_seconds: int = LEASE_SECONDS
    behind_proxy: bool = False
    log_level: str | None = None

    @property
    def shard_count(self) -> int:
        """How many shards a search asks. There are none without a broker to reach them by."""
        return self.shards if self.broker_url else 0

    @property
    def window(self) -> int:
        """How many chunks of one batch keep this machine busy."""
        return max(4, self.cores)

    @classmethod
    def load(cls, environment: Mapping[str, str] = os.environ) -> Self:
        """Read `FACEGALLERY_*`. An empty variable counts as unset."""

        def text(name: str) -> str | None:
            return environment.get(f"FACEGALLERY_{name}", "").strip() or None

        def count(name: str, default: int, least: int = 1) -> int:
            value = text(name) or str(default)
            if not (value.isascii() and value.isdigit() and least <= int(value[:9]) <= 1024):
                raise InvalidInputError(
                    f"FACEGALLERY_{name} must be a whole number from {least} to 1024, "
                    f"not {value!r}."
                )
            return int(value)

        def choice(name: str, *values: str) -> str | None:
            value = text(name)
            if value is not None and value.lower() not in values:
                raise InvalidInputError(
                    f"FACEGALLERY_{name} must be one of {', '.join(values)}, not {value!r}."
                )
            return value and value.lower()

        if not (text("BROKER_URL") or "redis://").startswith(("redis://", "rediss://")):
            raise InvalidInputError(
                "FACEGALLERY_BROKER_URL must look like redis://:PASSWORD@HOST:PORT/NUMBER."
            )
        home = Path(text("HOME") or platformdirs.user_data_path("facegallery"))
        return cls(
            home=home.expanduser().absolute(),
            models=default_folder().absolute(),
            database_url=text("DATABASE_URL"),
            broker_url=text("BROKER_URL"),
            cores=count("CORES", _usable_cores()),
            detector=(text("DETECTOR") or "dlib").lower(),
            shards=count("SHARDS", 0, least=0),
            shard_seconds=count("SHARD_SECONDS", 10),
            lease_seconds=count("LEASE_SECONDS", LEASE_SECONDS),
            behind_proxy=choice("BEHIND_PROXY", "0", "1", "false", "true") in ("1", "true"),
            log_level=choice("LOG_LEVEL", "info", "warning", "error"),
        )


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
