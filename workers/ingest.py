"""The `worker` process. Start more of them to take more events."""

from core.queue.names import INGEST_QUEUE
from workers.serve import serve

# A platform signals all its processes at once, and the web process takes a second to stop accepting requests.
_LINGER_SECONDS = 1.5


def main() -> None:
    serve("worker", INGEST_QUEUE, ["events", "frames", "acks", "health"], prefetch=800, linger=_LINGER_SECONDS)


if __name__ == "__main__":
    main()
