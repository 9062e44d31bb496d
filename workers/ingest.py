"""The `worker` process. Start more of them to take more events."""

from core.queue.names import INGEST_QUEUE
from workers.serve import serve


def main() -> None:
    serve("worker", INGEST_QUEUE, ["events", "frames", "acks", "health"], prefetch=600)


if __name__ == "__main__":
    main()
