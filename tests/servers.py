"""A throw-away Redis and PostgreSQL on loopback, from the system's packages."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path

import psycopg
import redis


def until(condition, seconds=60):
    """Return the condition's value once it is true."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end, f"It did not come true in {seconds} s."
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def variables(postgresql, broker):
    """Return the settings of an empty database and an empty broker."""
    return {
        "FACEGALLERY_DATABASE_URL": postgresql.new_url(),
        "FACEGALLERY_BROKER_URL": broker.new_url(),
    }


class _Server:
    user = None
    crash = signal.SIGKILL

    def __init__(self, durable=False):
        # Each test's database is hundreds of files, which are slow to make and delete on a disk.
        memory = Path("/dev/shm")
        roomy = not durable and memory.is_dir() and shutil.disk_usage(memory).free > 2**32
        self.folder = Path(tempfile.mkdtemp(prefix="facegallery-", dir=memory if roomy else None))
        self.password, self.numbers, self.process = secrets.token_hex(12), count(1), None
        self.port = free_port()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("a") as file:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, user=self.user, stdout=file, stderr=file
            )
        until(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, log.read_text()

    def stop(self):
        """End it as a crash would."""
        self.process.send_signal(self.crash)
        self.process.wait()


class Redis(_Server):
    """It saves nothing, so it always starts empty."""

    @staticmethod
    def installed():
        return shutil.which("redis-server")

    def command(self):
        address = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password]
        return [self.installed(), *address, "--save", "", "--databases", "1000"]

    def new_url(self):
        return f"redis://:{self.password}@127.0.0.1:{self.port}/{next(self.numbers)}"

    def answers(self):
        try:
            with redis.Redis("127.0.0.1", self.port, password=self.password, retry=None) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


class PostgreSQL(_Server):
    """Its locale sorts as people do, which is not the order that the product relies on."""

    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses root
    crash = getattr(signal, "SIGQUIT", signal.SIGTERM)

    def __init__(self, durable=False):
        super().__init__(durable)
        self._durable = durable
        secret = self.folder / "password"
        secret.write_text(self.password)
        for path in (self.folder, secret) if self.user else ():
            shutil.chown(path, self.user)
        access = ["--username=facegallery", f"--pwfile={secret}", "--auth=scram-sha-256"]
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        initdb = [self.installed().with_name("initdb"), "data", "--no-sync", *access, *locale]
        subprocess.run(initdb, cwd=self.folder, user=self.user, check=True, capture_output=True)

    @staticmethod
    def installed():
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
        path = found[-1] if found else shutil.which("postgres")
        return path and Path(path).resolve()

    def command(self):
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.installed(), "-D", "data", *address, *([] if self._durable else ["-F"])]

    def new_url(self):
        name = f"gallery_{next(self.numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def _url(self, database):
        return f"postgresql://facegallery:{self.password}@127.0.0.1:{self.port}/{database}"
