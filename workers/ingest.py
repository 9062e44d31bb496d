"""The `worker` process. Start more of them to take more events."""

from core.queue.names import INGEST_QUEUE
from workers.serve import serve

if __name__ == "__main__":
    serve("worker", INGEST_QUEUE, ["events", "health"], prefetch=32)
