"""What a stack's processes use."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil

from cli.local.child import Child


class Meter:
    """Counts from when it is made. `worker` and `worker.2` count together."""

    def __init__(self, children: Mapping[str, Child]) -> None:
        self._children = children
        self._before = self._cpu_microseconds()

    def cpu_per(self, events: float) -> dict[str, float]:
        return {name: used / max(1, events) for name, used in (self._cpu_microseconds() - self._before).items()}

    def megabytes(self) -> Counter[str]:
        """Proportional set sizes, so that what processes share counts once."""
        sizes = Counter[str]()
        for name, process in self._processes():
            with suppress(psutil.Error):
                sizes[name] += process.memory_full_info().pss // 10**6
        return sizes

    def _cpu_microseconds(self) -> Counter[str]:
        used = Counter[str]()
        for name, process in self._processes():
            with suppress(psutil.Error):
                used[name] += round(sum(process.cpu_times()[:4]) * 1e6)
        return used

    def _processes(self) -> Iterator[tuple[str, psutil.Process]]:
        for name, child in self._children.items():
            if child.running:
                parent = psutil.Process(child.pid)
                yield from ((name.partition(".")[0], process) for process in (parent, *parent.children(True)))
