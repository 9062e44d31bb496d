"""More than the stack can take, and what that does to a bystander who sends one batch ten times a second."""

import asyncio
import itertools
import os
import secrets
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import NamedTuple

import psutil

from ackord.contract.limits import MAX_BATCH_BYTES
from ackord.contract.routes import DRONE_FRAMES, MOBILE_EVENTS
from ackord.delivery import HttpTransport
from benchmarks.events import MOBILE_TABLES, plain_requests
from benchmarks.figures import percentiles_ms
from benchmarks.harness import Bench
from benchmarks.senders import Asset, Mqtt, Sender
from benchmarks.wrk import FRESH, Load, post
from core.process import allow_open_files

_TIMES_CAPACITY = 5
_PAUSE_MS = 500
_SIX_HOURS_AT_10_HZ = 216_000


class Probe(NamedTuple):
    at: float
    status: int
    seconds: float
    retry_after: float


class Watch:
    def __init__(self) -> None:
        self.probes: list[Probe] = []
        self.peak_megabytes = Counter[str]()

    def bystander(self) -> str:
        answered = [probe.seconds for probe in self.probes if probe.status == 200]
        p50, p99 = percentiles_ms(answered) if len(answered) > 1 else (0, 0)
        return f"a bystander stored {len(answered)} of {len(self.probes)} batches, p50 {p50:.0f} ms, p99 {p99:.0f} ms"

    def memory(self) -> str:
        names = ("web", "worker", "bridge", "redis", "mosquitto")
        return "peak MB: " + ", ".join(f"{name} {self.peak_megabytes[name]}" for name in names)

    def normal_after(self, start: float, usual_seconds: float) -> float:
        """Until the last batch that was refused, or took over five times as long as usual, had its answer."""
        bad = (probe for probe in self.probes if probe.status != 200 or probe.seconds > max(0.1, 5 * usual_seconds))
        return max([0, *(probe.at + probe.seconds - start for probe in bad)])


def run(bench: Bench) -> None:
    allow_open_files(20_000)
    with _apart_from_the_stack(bench):
        with _watching(bench) as calm:
            time.sleep(3)
        print(f"At rest: {calm.bystander()}; {calm.memory()}")
        usual = percentiles_ms([probe.seconds for probe in calm.probes])[0] / 1000
        scenarios: dict[str, Callable[[], None]] = {
            "overload, batches of 50": partial(_five_times_capacity, bench, 50, usual),
            "overload, batches of 10": partial(_five_times_capacity, bench, 10, usual),
            "stalled uploads": partial(_stalled_uploads, bench),
            "a flooding user": partial(_flooding_user, bench),
            "a flooding asset": partial(_flooding_asset, bench),
            "a drone's backlog": partial(_backlog, bench),
            "a worker's death": partial(_death, bench, usual),
        }
        for name, scenario in scenarios.items():
            if bench.wants(name):
                print(f"\n{name.capitalize()}:")
                bench.empty(*MOBILE_TABLES)
                scenario()


@contextmanager
def _apart_from_the_stack(bench: Bench) -> Iterator[None]:
    """Real clients do not run on the server. Five times the load would otherwise take the cores that it measures."""
    cores = sorted(os.sched_getaffinity(0))
    ours, theirs = cores[: max(1, len(cores) // 2)], cores[len(cores) // 2 :]
    for process in psutil.Process().children(recursive=True):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, ours)
    print(f"The stack has {len(ours)} of {len(cores)} cores, and the load has the rest.")
    os.sched_setaffinity(0, theirs)
    yield
    os.sched_setaffinity(0, cores)


@contextmanager
def _watching(bench: Bench) -> Iterator[Watch]:
    watch, done, meter = Watch(), threading.Event(), bench.meter()
    requests, transport = itertools.cycle(plain_requests(bench, 10, users=20)), HttpTransport(bench.stack.url)

    def probe(request: bytes) -> None:
        head, _, body = request.replace(FRESH.encode(), secrets.token_hex(4).encode()).partition(b"\r\n\r\n")
        headers = {"Authorization": head.partition(b"Authorization: ")[2].partition(b"\r")[0].decode()}
        began, response = time.monotonic(), transport.request("POST", MOBILE_EVENTS["user"], headers, body)
        status, retry_after = (response.status, response.retry_after()) if response else (0, 0)
        watch.probes.append(Probe(began, status, time.monotonic() - began, retry_after))

    def keep_probing() -> None:
        while not done.wait(0.1):
            pool.submit(probe, next(requests))

    def keep_weighing() -> None:
        while not done.wait(1):
            watch.peak_megabytes |= meter.megabytes()

    with ThreadPoolExecutor(100) as pool:
        watchers = [pool.submit(keep_probing), pool.submit(keep_weighing)]
        try:
            yield watch
        finally:
            done.set()
            for watcher in watchers:
                watcher.result()


def _five_times_capacity(bench: Bench, size: int, usual: float) -> None:
    load, url, seconds = Load(bench.folder, plain_requests(bench, size)), bench.stack.url, 3 * bench.options.seconds

    def stored_per_second(connections: int, seconds: int, pause_ms: int = 0) -> tuple[float, float]:
        bench.empty(*MOBILE_TABLES)
        answers = load.run(url, connections, seconds, pause_ms=pause_ms)
        sent = answers.accepted + answers.refused
        return answers.accepted * size / answers.seconds, sent * size / answers.seconds

    with _watching(bench):
        peak = max(stored_per_second(connections, seconds)[0] for connections in (32, 128))
    # These clients ignore Retry-After. One in six is waiting for a commit, and the rest keep knocking.
    connections = min(9000, round((_TIMES_CAPACITY + 1.3) * peak / size * _PAUSE_MS / 1000))
    with _watching(bench) as during:
        stored, offered = stored_per_second(connections, seconds, _PAUSE_MS)
    ended = time.monotonic()
    with _watching(bench) as after:
        time.sleep(5)
    refused = [probe for probe in during.probes if probe.status != 200]
    print(f"  peak {peak:,.0f} events/s; offered {offered / peak:.1f} times that; stored {stored / peak:.0%} of it")
    if len(refused) > 1:
        p50, p99 = percentiles_ms([probe.seconds for probe in refused])
        statuses, waits = {probe.status for probe in refused}, sorted({probe.retry_after for probe in refused})
        print(f"  refusals: {statuses}, p50 {p50:.0f} ms, p99 {p99:.0f} ms, Retry-After {waits}")
    print(f"  {during.bystander()}; {during.memory()}\n  normal after {after.normal_after(ended, usual):.1f} s")


def _stalled_uploads(bench: Bench) -> None:
    with _watching(bench) as watch, ExitStack() as exits:
        for request in plain_requests(bench, 1, users=1000):
            token = request.partition(b"Bearer ")[2].split()[0].decode()
            connection = exits.enter_context(socket.create_connection(("127.0.0.1", bench.stack.port)))
            with suppress(ConnectionError):
                connection.sendall(post(MOBILE_EVENTS["user"], token, bytes(MAX_BATCH_BYTES))[: MAX_BATCH_BYTES // 4])
        time.sleep(bench.options.seconds)
    print(f"  1,000 of them, each 1 MiB in: {watch.bystander()}; {watch.memory()}")


def _flooding_user(bench: Bench) -> None:
    _flood(bench, Load(bench.folder, plain_requests(bench, 50, users=1)))


def _flooding_asset(bench: Bench) -> None:
    asset = Asset(bench)
    asset.take_off()
    bodies = (b",".join(map(asset.frame, range(start, start + 200))) for start in range(1, 100_000, 200))
    _flood(bench, Load(bench.folder, (post(DRONE_FRAMES, asset.token, b"[%s]" % body) for body in bodies)))


def _flood(bench: Bench, load: Load) -> None:
    with _watching(bench) as watch:
        answers = load.run(bench.stack.url, 500, 2 * bench.options.seconds)
    print(f"  on 500 connections, {answers.accepted:,} requests were accepted and {answers.refused:,} refused")
    print(f"  {watch.bystander()}; {watch.memory()}")


def _backlog(bench: Bench) -> None:
    """It is published all at once, with no regard for the ack."""
    port, frames = bench.stack.mqtt_port, _SIX_HOURS_AT_10_HZ
    replaying = Mqtt(Asset(bench), port, frames=frames, burst=1000, window=frames, tls=True)
    live: Sender = Mqtt(Asset(bench), port, frames=2000, burst=1, window=1, tls=True)

    async def fly() -> float:
        await asyncio.gather(replaying.connect(), live.connect())
        began, flight = time.monotonic(), asyncio.create_task(live.fly(pause=0.1))
        await asyncio.wait_for(replaying.fly(), 120)
        flight.cancel()
        return time.monotonic() - began

    with _watching(bench) as watch:
        seconds = asyncio.run(fly())
    p50, p99 = percentiles_ms(live.waits)
    print(f"  {frames:,} frames stored in {seconds:.0f} s; a live drone's acks: p50 {p50:.0f} ms, p99 {p99:.0f} ms")
    print(f"  {watch.bystander()}; {watch.memory()}")


def _death(bench: Bench, usual: float) -> None:
    workers = [child for name, child in bench.stack.children.items() if name.startswith("worker")]
    load = Load(bench.folder, plain_requests(bench, 50, users=100))
    for name, victims in (("one worker killed, and left dead", workers[:1]), ("all killed, and restarted", workers)):
        with _watching(bench) as watch, ThreadPoolExecutor() as pool:
            answers = pool.submit(load.run, bench.stack.url, 4, 8)
            time.sleep(1)
            died = time.monotonic()
            for worker in victims:
                worker.kill()
            for worker in victims if victims is workers else ():
                worker.start()
        normal, refused = watch.normal_after(died, 4 * usual), answers.result().refused
        waited = answers.result().longest_microseconds / 1e6
        print(f"  {name}: normal after {normal:.1f} s; {refused:,} refusals, and the longest wait {waited:.1f} s")
