"""The `jobs` process: slow work, kept away from the intake's workers."""

from core.queue.names import JOBS_QUEUE
from workers.serve import serve

if __name__ == "__main__":
    serve("jobs", JOBS_QUEUE, ["purge"], prefetch=1)
