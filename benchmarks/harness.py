"""What the end-to-end benchmarks share: the real command, a real server, and tables."""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import requests

PASSWORD = "a benchmark's own password"


def rows_of(table: Path) -> list[tuple[Path, str]]:
    with table.open(newline="") as file:
        return [(table.parent / row["path"], row["subject"]) for row in csv.DictReader(file)]


def held_out(photo: Path) -> bool:
    """Tell whether an LFW photo's person is in the half on which no setting was chosen."""
    return bool(zlib.crc32(photo.parent.name.encode()) & 1)


def write_table(path: Path, rows: Iterable[tuple[Path, str]]) -> Path:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("path", "subject"), *rows])
    return path


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """Return the median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Home:
    """A throw-away installation, driven as a user would."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment = {**os.environ, "FACEGALLERY_HOME": str(folder / "home")}

    def run(self, *arguments: object, given: str | None = None) -> str:
        """Run a command and return what it printed."""
        done = subprocess.run(
            _command(*arguments), env=self.environment, input=given, capture_output=True, text=True
        )
        if done.returncode not in (0, 3):
            raise RuntimeError(done.stderr)
        return done.stdout

    def json(self, *arguments: object) -> list[dict[str, Any]]:
        """Run a command and return its rows."""
        return [json.loads(line) for line in self.run(*arguments, "--json").splitlines()]

    @contextmanager
    def serving(self) -> Iterator[str]:
        """Run `serve` on loopback, and yield its address."""
        log = self.folder / "serve.log"
        with log.open("w") as file:
            server = subprocess.Popen(
                _command("serve", "--port", 0), env=self.environment, stderr=file
            )
        try:
            while not (found := re.search(r"Serving on (http://\S+)\n", log.read_text())):
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.01)
            yield found[1]
        finally:
            server.terminate()
            server.wait()

    def client(self) -> requests.Session:
        """Create an account with every role, and return a session with its token."""
        from facegallery.gallery import accounts, tokens
        from facegallery.runtime.runtime import Runtime
        from facegallery.runtime.settings import Settings

        roles = ["administrator", "enroller", "examiner", "supervisor", "auditor"]
        with Runtime(Settings.load(self.environment)) as runtime:
            account = accounts.create(runtime.store, "system", "benchmark", PASSWORD, roles, None)
            _, secret = tokens.create(runtime.store, "system", account.id, "benchmark")
        session = requests.Session()
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {secret}"
        session.hooks["response"].append(lambda response, **_: response.raise_for_status())
        return session


@contextmanager
def fresh_home() -> Iterator[Home]:
    with tempfile.TemporaryDirectory() as folder:
        yield Home(Path(folder))


def _command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("facegallery")), *map(str, arguments)]
