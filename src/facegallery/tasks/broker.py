"""The Celery app. Messages are JSON and carry only an id."""

import logging
import os
import secrets
from functools import cached_property

from celery import Celery
from kombu.exceptions import ChannelError, OperationalError

from facegallery.core.errors import TransientError

RUN = "facegallery.run"
MEMORY = "memory://localhost/"
UNREACHABLE = "The broker is out of reach."
SOCKET_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 10, "socket_keepalive": True}
# Without acknowledgements Redis keeps nothing of a message once it is taken: leases are in SQL.
_REDIS_OPTIONS = {**SOCKET_OPTIONS, "max_retries": 0, "ack_emulation": False}
_log = logging.getLogger(__name__)


class Broker:
    """Sends ids to workers: through Redis, or through memory to those of this process."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.embedded = url == MEMORY
        # Memory queues are global to the process, which may have several homes open.
        self._prefix = f"{secrets.token_hex(4)}." if self.embedded else "facegallery."

    def create_app(self) -> Celery:
        """Return a new app. Each worker needs its own, since an app selects the queues."""
        # Celery lets these override what we pass, which would send jobs to another program.
        for variable in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[variable]
        app = Celery("facegallery", broker=self.url, set_as_current=False, fixups=[])
        app.conf.update(
            accept_content=["json"],
            task_ignore_result=True,  # results and leases live in the jobs table
            task_publish_retry=False,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
            worker_prefetch_multiplier=0,  # a worker's pool holds its consumer back instead
            worker_cancel_long_running_tasks_on_connection_loss=True,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_channel_error_retry=True,
            # Left to itself, Celery accepts any certificate.
            broker_use_ssl=self.url.startswith("rediss:") and {"ssl_cert_reqs": "required"},
            broker_transport="facegallery.tasks.memory:Transport" if self.embedded else None,
            broker_transport_options={} if self.embedded else _REDIS_OPTIONS,
        )
        return app

    def queue_name(self, queue: str) -> str:
        """Return what the broker calls a queue."""
        return self._prefix + queue

    def send(self, job_id: str, queue: str) -> None:
        """Try to deliver; whoever waits for the work sends again what was lost."""
        try:
            self._app.send_task(RUN, [job_id], queue=self.queue_name(queue))
        except self._errors:
            _log.warning("The broker is out of reach, so job %s will be sent later.", job_id)

    def length(self, queue: str) -> int:
        """Count the messages that no worker has taken."""
        with self._app.pool.acquire(block=True) as connection:
            try:
                declared = connection.default_channel.queue_declare(
                    self.queue_name(queue), passive=True
                )
            except ChannelError:
                return 0  # Redis keeps no empty list
            except self._errors as error:
                raise TransientError(UNREACHABLE) from error
        return int(declared.message_count)

    @cached_property
    def _app(self) -> Celery:
        return self.create_app()

    @cached_property
    def _errors(self) -> tuple[type[Exception], ...]:
        connection = self._app.connection()
        return (OperationalError, *connection.connection_errors, *connection.channel_errors)
