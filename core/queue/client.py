"""The Redis client."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, NamedTuple

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from core.errors import Unavailable


class _Command(NamedTuple):
    words: tuple[Any, ...]
    options: dict[str, Any]
    outcome: "SimpleQueue[Any]"


class SharedRedis(redis.Redis):
    """Sends the commands of concurrent callers as one pipeline. A round trip costs more than a request's own work.

    There is no wait to fill a pipeline. Blocking commands belong in a `pipeline()` of their own.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._commands: SimpleQueue[_Command | None] = SimpleQueue()
        threading.Thread(target=self._send, name="redis", daemon=True).start()

    def execute_command(self, *words: Any, **options: Any) -> Any:
        command = _Command(words, options, SimpleQueue())
        self._commands.put(command)
        outcome = command.outcome.get()
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def stop(self) -> None:
        self._commands.put(None)
        self.connection_pool.disconnect()

    def _send(self) -> None:
        while first := self._commands.get():
            commands = [first]
            while not self._commands.empty():
                if (command := self._commands.get()) is None:
                    return
                commands.append(command)
            pipeline = self.pipeline(transaction=False)
            pipeline.command_stack = [(command.words, command.options) for command in commands]
            try:
                outcomes = pipeline.execute(raise_on_error=False)
            except Exception as error:
                outcomes = [redis.ConnectionError(str(error)) for _ in commands]
            for command, outcome in zip(commands, outcomes, strict=True):
                command.outcome.put(outcome)


def connect_redis(url: str) -> SharedRedis:
    pool = redis.ConnectionPool.from_url(
        url,
        protocol=2,
        socket_timeout=2,
        socket_connect_timeout=1,
        socket_read_size=256 * 1024,
        # Once, for a pooled connection that a restart has cut. All that we send is safe to repeat.
        retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
    )
    return SharedRedis(connection_pool=pool)


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable("Redis is not available.") from error
