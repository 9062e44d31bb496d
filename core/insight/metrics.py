"""Prometheus metrics. All come from PostgreSQL or Redis, so every web process gives the same."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from core.errors import Unavailable
from core.insight.request_counts import BUCKETS, RequestCounts
from core.insight.status import PROCESSES
from core.queue.names import INGEST_QUEUE
from core.services import Services

# Each one's labels and meaning.
METRICS = {
    "ackord_up": (["server"], "Whether PostgreSQL and Redis answer."),
    "ackord_events_total": (["route", "outcome"], "Events and frames, by outcome or rejection code."),
    "ackord_requests_total": (["route", "status"], "HTTP answers."),
    "ackord_request_seconds": (["route"], "Time to an HTTP answer."),
    "ackord_backlog_batches": ([], "Batches that wait or are being handled."),
    "ackord_backlog_oldest_seconds": ([], "The age of the oldest of them. Scale workers on this."),
    "ackord_processes": (["process"], "Live processes of the Procfile."),
    "ackord_stalled_flights": ([], "Flights that stalled in the last day, and still wait for a frame."),
    "ackord_frames_missing": ([], "Sequences in holes that no gap explains: loss in transit, until they are resent."),
    "ackord_device_events_lost": (["application"], "Events that games report as lost on the device."),
}


class Metrics(Collector):
    def __init__(self, services: Services, requests: RequestCounts) -> None:
        self._services, self._requests = services, requests

    def collect(self) -> Iterator[Metric]:
        up = []
        for server, read in (("postgresql", self._from_database), ("redis", self._from_redis)):
            try:
                yield from list(read())
                up.append((server, 1))
            except Unavailable:
                up.append((server, 0))
        yield _family("ackord_up", up)

    def _from_database(self) -> Iterator[Metric]:
        for name, query in {
            "ackord_events_total": "SELECT route, outcome, sum(count) FROM analytics_intake.activity GROUP BY 1, 2",
            "ackord_stalled_flights": """SELECT count(*) FROM analytics_intake.flight_sessions
                WHERE waiting_since IS NOT NULL AND stalled_at > now() - interval '1 day'""",
            "ackord_frames_missing": """SELECT coalesce(sum(highest_sequence::numeric - first_sequence_number + 1
                    - stored_count - rejected_count - abandoned_count), 0)
                FROM analytics_intake.flight_sessions WHERE waiting_since IS NOT NULL""",
            "ackord_device_events_lost": """SELECT application_id, sum(events_lost)
                FROM analytics_intake.game_devices GROUP BY 1""",
        }.items():
            yield _family(name, self._services.database.rows(query))

    def _from_redis(self) -> Iterator[Metric]:
        broker, totals = self._services.broker, self._requests.totals()
        length, age = broker.backlog(INGEST_QUEUE)
        yield _family("ackord_backlog_batches", [(length,)])
        yield _family("ackord_backlog_oldest_seconds", [(age,)])
        yield _family(
            "ackord_processes", [(process, len(broker.live_workers(name))) for process, (name, _) in PROCESSES.items()]
        )
        yield _family(
            "ackord_requests_total", [(*key[1:], count) for key, count in totals.items() if key[0] == "status"]
        )
        labels, meaning = METRICS["ackord_request_seconds"]
        histogram = HistogramMetricFamily("ackord_request_seconds", meaning, labels=labels)
        for route in sorted({route for _, route, _ in totals}):
            counts = accumulate(totals.get(("bucket", route, index), 0) for index in range(len(BUCKETS)))
            histogram.add_metric(
                [route],
                list(zip(map(floatToGoString, BUCKETS), counts, strict=True)),
                totals.get(("seconds", route, 0), 0),
            )
        yield histogram


def _family(name: str, rows: Sequence[tuple[Any, ...]]) -> Metric:
    labels, meaning = METRICS[name]
    family = (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(name, meaning, labels=labels)
    for *values, number in rows:
        family.add_metric(list(map(str, values)), float(number))
    return family
