"""A load's figures, and the table that they are printed in."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmarks.meter import Meter

# The others take less than a microsecond an event.
_PROCESSES = ("web", "bridge", "worker", "postgres", "redis", "mosquitto")
_COLUMNS = ("Load", "Events/s", "p50 ms", "p99 ms", *_PROCESSES, "MB", "Floor", "Peer", "Ratio")


class Run(NamedTuple):
    rate: float
    p50_ms: float
    p99_ms: float
    cpu_per_event: dict[str, float]
    megabytes: int


def run_of(meter: Meter, events: int, seconds: float, p50_ms: float, p99_ms: float) -> Run:
    return Run(events / seconds, p50_ms, p99_ms, meter.cpu_per(events), meter.megabytes().total())


def percentiles_ms(seconds: Sequence[float]) -> tuple[float, float]:
    return statistics.median(seconds) * 1000, statistics.quantiles(seconds, n=100, method="inclusive")[98] * 1000


class Row(NamedTuple):
    name: str
    ours: Run
    floor: float | None = None
    peer: Run | None = None


@dataclass
class Figures:
    rows: list[Row] = field(default_factory=list)

    def start_table(self) -> None:
        print(f"| {' | '.join(_COLUMNS)} |\n|---{'|--:' * (len(_COLUMNS) - 1)}|")

    def add(self, row: Row) -> None:
        self.rows.append(row)
        name, ours, floor, peer = row
        cpu = [f"{used:,.0f}" if (used := ours.cpu_per_event.get(process, 0)) >= 0.5 else "" for process in _PROCESSES]
        cells = [name, f"{ours.rate:,.0f}", f"{ours.p50_ms:.1f}", f"{ours.p99_ms:.1f}", *cpu, str(ours.megabytes)]
        cells += [
            f"{floor:,.0f}" if floor else "",
            *([f"{peer.rate:,.0f}", f"{ours.rate / peer.rate:.2f}"] if peer else ["", ""]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def alternately(rounds: int, *contenders: Callable[[], Run]) -> list[Run]:
    """Each one's median round, by rate."""
    runs = zip(*([contender() for contender in contenders] for _ in range(rounds)), strict=True)
    return [sorted(own, key=lambda run: run.rate)[rounds // 2] for own in runs]
