"""What the stack's processes spend while a test does something."""

import threading
from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import psutil


def _processes(ackord):
    for name, child in ackord.stack.children.items():
        for kind in filter(name.startswith, ("web", "worker", "bridge")):
            parent = psutil.Process(child.pid)
            yield from ((kind, process) for process in (parent, *parent.children(recursive=True)))


@contextmanager
def usage(ackord):
    """Gives `seconds` of CPU and `megabytes` of added memory, each by kind of process."""
    spent, done = SimpleNamespace(seconds=Counter(), megabytes=Counter()), threading.Event()
    before = [(kind, one, sum(one.cpu_times()[:2]), one.memory_info().rss) for kind, one in _processes(ackord)]

    def watch_memory():
        while not done.wait(0.005):
            for kind, process, _, size in before:
                spent.megabytes[kind] = max(spent.megabytes[kind], (process.memory_info().rss - size) >> 20)

    watcher = threading.Thread(target=watch_memory)
    watcher.start()
    try:
        yield spent
    finally:
        done.set()
        watcher.join()
    for kind, process, seconds, _ in before:
        spent.seconds[kind] += sum(process.cpu_times()[:2]) - seconds
