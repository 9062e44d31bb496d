"""The faults. Each is a context: entering does the harm, and leaving puts it right, as an operator's platform would."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import NamedTuple

import psutil
import redis

from chaos.links import Link
from chaos.site import Site
from cli.local.child import Child
from core.errors import Unavailable

# What is in a server's answer once a commit is done.
_AFTER_A_COMMIT = {"postgres": b"COMMIT\0", "redis": b"ackord:replies:", "web": b"HTTP/1.1 200"}


class Fault(NamedTuple):
    # Faults overlap, unless they have the same target.
    target: str
    harm: Callable[[], AbstractContextManager[object]]


def faults_of(site: Site) -> dict[str, list[Fault]]:
    """By name, each with the targets to choose from."""
    postgres, redis_server, mosquitto = (site.named(name) for name in ("postgres", "redis", "mosquitto"))

    def on(children: list[Child], harm: Callable[[Child], AbstractContextManager[object]]) -> list[Fault]:
        return [Fault(child.name, partial(harm, child)) for child in children]

    def on_links(kind: str, server: str, harm: Callable[[Link, str], AbstractContextManager[object]]) -> list[Fault]:
        links = {ends: link for ends, link in site.links.items() if ends[0].startswith(kind) and ends[1] == server}
        return [Fault(" to ".join(ends), partial(harm, link, server)) for ends, link in links.items()]

    return {
        **{f"{kind} killed": on(site.named(kind), _killed) for kind in ("web", "worker", "bridge", "clock")},
        **{f"{kind} frozen": on(site.named(kind), _frozen) for kind in ("web", "worker", "bridge", "clock")},
        "devices killed": on(site.named("fleet"), _killed),
        "PostgreSQL killed": on(postgres, _killed),
        "PostgreSQL restarted": on(postgres, _stopped),
        "PostgreSQL's connections cut": on(postgres, lambda _: _connections_cut(site)),
        "Redis killed": on(redis_server, _killed),
        "Redis flushed": on(redis_server, lambda _: _flushed(site.redis)),
        "Redis out of memory": on(redis_server, lambda _: _out_of_memory(site.redis)),
        "Mosquitto killed": on(mosquitto, _killed),
        "Mosquitto restarted": on(mosquitto, _stopped),
        "commit's answer cut, PostgreSQL to worker": on_links("worker", "postgres", _answers_cut),
        "commit's answer cut, Redis to web": on_links("web", "redis", _answers_cut),
        "commit's answer cut, web to device": on_links("devices", "web", _answers_cut),
        "partition from PostgreSQL": on_links("w", "postgres", _stalled),
        "partition from Redis": on_links("", "redis", _stalled),
    }


@contextmanager
def _killed(child: Child) -> Iterator[None]:
    child.kill()
    yield
    _restart(child)


@contextmanager
def _stopped(child: Child) -> Iterator[None]:
    child.stop()
    yield
    _restart(child)


def _restart(child: Child) -> None:
    child.start()
    if child.name in ("postgres", "redis", "mosquitto"):
        child.wait_until_ready()


@contextmanager
def _frozen(child: Child) -> Iterator[None]:
    family = [child.pid, *(process.pid for process in psutil.Process(child.pid).children())]
    for pid in family:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in family:
            os.kill(pid, signal.SIGCONT)


@contextmanager
def _connections_cut(site: Site) -> Iterator[None]:
    with suppress(Unavailable):
        site.stack.services.database.rows(
            """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE datname = current_database() AND pid <> pg_backend_pid()"""
        )
    yield


@contextmanager
def _flushed(client: redis.Redis) -> Iterator[None]:
    client.flushall()
    client.script_flush()
    yield


@contextmanager
def _out_of_memory(client: redis.Redis) -> Iterator[None]:
    usual = str(client.config_get("maxmemory")["maxmemory"])
    client.config_set("maxmemory", 1)
    yield
    client.config_set("maxmemory", usual)


@contextmanager
def _answers_cut(link: Link, server: str) -> Iterator[None]:
    link.cut_at = _AFTER_A_COMMIT[server]
    yield
    link.cut_at = None


@contextmanager
def _stalled(link: Link, server: str) -> Iterator[None]:
    link.stalled = True
    yield
    link.stalled = False
