"""What costly input costs at a quarter of the size limit and at the limit. Linear growth is a ratio of 4.

It calls the parsers and the rules in this process, and needs no servers.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import click

from ackord.contract.limits import MAX_BATCH_BYTES, MAX_FRAMES_PER_REQUEST, MAX_GAME_BATCH_BYTES
from app.encodings import decompressed
from benchmarks import costly
from core.catalog.model import Catalog
from core.drone import rules as drone_rules
from core.errors import Refused
from core.game import rules as game_rules
from core.game.protocol import players_in, read_calls
from core.intake.model import new_ingestion
from core.mobile import rules as mobile_rules
from core.mobile.batch import read_batch
from core.wire import split_list

Read = Callable[[bytes], list[bytes]]
Judge = Callable[[bytes], object]


def _read_game(body: bytes) -> list[bytes]:
    players_in(calls := read_calls(body))
    return calls.items


def _read_frames(body: bytes) -> list[bytes]:
    messages, _ = split_list(body)
    return messages if len(messages) <= MAX_FRAMES_PER_REQUEST else []


def _read_gzip(body: bytes) -> list[bytes]:
    decompressed(body, "gzip", MAX_GAME_BATCH_BYTES)
    return []


def _cases() -> Iterator[tuple[str, costly.Shape, int, Read, Judge]]:
    catalog = Catalog.built_in()
    user, player = new_ingestion("mobile", "consumer-app", "user"), new_ingestion("game", costly.GAME, "player")
    user["actor_id"] = costly.USER
    routes: dict[str, tuple[int, Read, Judge]] = {
        "mobile": (
            MAX_BATCH_BYTES,
            lambda body: read_batch(body).events,
            partial(mobile_rules.judge, user, catalog=catalog),
        ),
        "game": (MAX_GAME_BATCH_BYTES, _read_game, partial(game_rules.judge, player, catalog=catalog)),
        "drone": (MAX_BATCH_BYTES, _read_frames, lambda message: drone_rules.judge(bytes(16) + message)),
    }
    for route, places in costly.BODIES.items():
        for place, body in places.items():
            for name, value in costly.VALUES.items():
                yield f"{route}: {name} {place}", partial(body, value), *routes[route]
    for name, shape in costly.GZIP.items():
        yield f"gzip: {name}", shape, MAX_GAME_BATCH_BYTES, _read_gzip, len


def _seconds(body: bytes, read: Read, judge: Judge) -> tuple[float, float]:
    """Of CPU: the web process's share, and the worker's."""
    began, items = time.process_time(), []
    with suppress(Refused):
        items = read(body)
    handed_over = time.process_time()
    for item in items:
        judge(item)
    return handed_over - began, time.process_time() - handed_over


@click.command()
@click.argument("only", default="")
def main(only: str) -> None:
    """Measures the cases that have ONLY in their names, or all of them."""
    print(f"{'':44}{'web s':>8}{'worker s':>10}{'4N / N':>8}")
    for name, shape, limit, read, judge in _cases():
        if only in name:
            quarter, (web, worker) = (_seconds(shape(size), read, judge) for size in (limit // 4, limit))
            growth = f"{(web + worker) / sum(quarter):.1f}" if web + worker > 0.05 else "-"  # less is mostly noise
            print(f"{name:44}{web:8.2f}{worker:10.2f}{growth:>8}", flush=True)


if __name__ == "__main__":
    main()
