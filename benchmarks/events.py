"""Mobile batches and JSON-RPC through the default local stack, with every rule on."""

import gzip
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from ackord.contract.routes import GAME_RPC, MOBILE_EVENTS
from benchmarks import traffic
from benchmarks.figures import Row, Run, alternately, run_of
from benchmarks.harness import Bench
from benchmarks.wrk import FRESH, Answers, Load, post
from cli.local.home import free_port
from core.catalog.model import Catalog
from core.catalog.push import push
from core.identity.issued import issue_revocable
from core.wire import encode

MOBILE_TABLES = [f"analytics_intake.mobile_{name}" for name in ("events", "event_batches", "event_rejections")]
_GAME_TABLES = [table.replace("mobile", "game") for table in MOBILE_TABLES]
_USERS = 2000
# Enough for a round in which no request is sent twice.
_MOST_BATCHES_PER_SECOND = 1400


def plain_requests(
    bench: Bench, size: int, change: traffic.Change = lambda event: None, users: int = _USERS
) -> Iterator[bytes]:
    prefix = secrets.token_hex(2)  # so that no load uses up another's rate limit
    for user in (f"user-{prefix}x{number}" for number in range(users)):
        token = bench.services.tokens.issue("user", user, timedelta(hours=2))
        yield post(MOBILE_EVENTS["user"], token, encode(traffic.mobile_batch(user, size, change)))


def _gzipped_requests(bench: Bench, size: int) -> Iterator[bytes]:
    plain = list(plain_requests(bench, size, users=500))
    for number in range(_MOST_BATCHES_PER_SECOND * bench.options.seconds):
        head, _, body = plain[number % len(plain)].partition(b"\r\n\r\n")
        packed = gzip.compress(body.replace(FRESH.encode(), secrets.token_hex(4).encode()), 3)
        token = head.partition(b"Bearer ")[2].split()[0].decode()
        yield post(MOBILE_EVENTS["user"], token, packed, "Content-Encoding: gzip")


def _provider_requests(bench: Bench, size: int) -> Iterator[bytes]:
    """Each has a token that the server has not seen, as when every request comes from another phone."""
    bodies = [encode(traffic.mobile_batch(f"user-{number}", size)) for number in range(500)]
    for number in range(_MOST_BATCHES_PER_SECOND * bench.options.seconds):
        yield post(MOBILE_EVENTS["user"], bench.provider.token(f"user-{number % 500}"), bodies[number % 500])


def _game_requests(bench: Bench, size: int) -> Iterator[bytes]:
    token = issue_revocable(bench.services.database, bench.services.tokens, "game", traffic.GAME)
    return (post(GAME_RPC, token, encode(traffic.game_calls(f"player-{n}", size))) for n in range(_USERS))


@dataclass(frozen=True)
class Case:
    name: str
    size: int
    requests: Callable[[Bench, int], Iterator[bytes]] = plain_requests
    connections: int = 32
    # The share of its events that become new rows.
    new: float = 1
    has_repeats: bool = False
    is_single_use: bool = False
    is_game: bool = False


CASES = (
    Case("Mobile, batches of 50", 50),
    Case("Mobile, batches of 10", 10),
    Case("Mobile, single events", 1),
    Case("Mobile, 50, one connection", 50, connections=1),
    Case(
        "Mobile, 50, half duplicates",
        50,
        partial(plain_requests, change=traffic.repeat_half, users=500),
        new=0.5,
        has_repeats=True,
    ),
    Case("Mobile, 50, half rejected", 50, partial(plain_requests, change=traffic.spoil_half), new=0.5),
    Case("Mobile, 50, gzip", 50, _gzipped_requests),
    Case("Mobile, 50, new RS256 tokens", 50, _provider_requests, is_single_use=True),
    Case("Mobile, 5 of 30 KiB", 5, partial(plain_requests, change=traffic.enlarge, users=100), connections=8),
    Case("JSON-RPC, batches of 100", 100, _game_requests, is_game=True),
    Case("JSON-RPC, single calls", 1, _game_requests, is_game=True),
)


def run(bench: Bench) -> None:
    print(f"The idle stack takes {bench.meter().megabytes().total()} MB.\n")
    push(bench.services, Catalog.built_in().source + traffic.LARGE_TYPE_ENTRY, force=False)
    warm_up, peer_url = Load(bench.folder, plain_requests(bench, 10, users=200)), None
    with ExitStack() as exits:
        if bench.options.peer_command:
            exits.enter_context(bench.peer("http", port := free_port()))
            warm_up.run(peer_url := f"http://127.0.0.1:{port}", 32, 4)
        warm_up.run(bench.stack.url, 32, 2)
        bench.options.figures.start_table()
        for case in CASES:
            if bench.wants(case.name):
                bench.options.figures.add(_compare(bench, case, None if case.is_game else peer_url))


def measure(bench: Bench, load: Load, case: Case, rows: str, url: str | None = None, times_longer: int = 1) -> Run:
    """Checks the answers against the rows that landed. `url` is the peer's."""
    before, meter = bench.count(rows), bench.meter(peer=url is not None)
    answers = load.run(url or bench.stack.url, case.connections, bench.options.seconds * times_longer)
    events = answers.accepted * case.size
    result = run_of(meter, events, answers.seconds, answers.p50_microseconds / 1000, answers.p99_microseconds / 1000)
    _check(case, answers, bench.count(rows) - before)
    return result


def _check(case: Case, answers: Answers, landed: int) -> None:
    if answers.refused or answers.failed or landed < 0.97 * case.new * answers.accepted * case.size:
        print(f"Do not trust {case.name}: {landed:,} rows landed after {answers}")


def _compare(bench: Bench, case: Case, peer_url: str | None) -> Row:
    shared = Load(bench.folder, case.requests(bench, case.size))

    def one_round(tables: list[str], url: str | None) -> Run:
        load = Load(bench.folder, case.requests(bench, case.size)) if case.is_single_use and not url else shared
        bench.empty(*tables)
        if case.has_repeats:
            load.run(url or bench.stack.url, case.connections, 2)
        return measure(bench, load, case, tables[0], url)

    tables = _GAME_TABLES if case.is_game else MOBILE_TABLES
    contenders = [partial(one_round, tables, None), partial(one_round, ["peer.events"], peer_url)]
    ours, *peer = alternately(bench.options.rounds, *contenders[: 2 if peer_url else 1])
    return Row(case.name, ours, bench.floor(tables[0]), *peer)
