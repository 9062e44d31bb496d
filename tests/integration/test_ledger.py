import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.drone.assets import add_asset
from core.drone.rules import item_for, judge
from core.drone.sessions import open_session
from core.drone.store import FrameStore
from tests.support.drones import frame, gap
from tests.support.events import dump

ASSET = str(uuid.uuid4())


class Flight:
    def __init__(self, services, first=1):
        self.services = services
        self.session, _ = open_session(services.database, ASSET, str(uuid.uuid4()), datetime.now(UTC), first)

    def commit(self, messages):
        ack = FrameStore(self.services).commit([judge(item_for(ASSET, dump(message))) for message in messages])[-1].ack
        return ack and ack.sequence

    def frames(self, numbers):
        return [frame(ASSET, self.session, number) for number in numbers]

    def rows(self, columns, table):
        query = f"SELECT {columns} FROM analytics_intake.{table} WHERE session_uuid = %s ORDER BY 1"
        return self.services.database.rows(query, [self.session])


@pytest.fixture(autouse=True)
def _asset(services):
    add_asset(services.database, ASSET, "acme")


sequences = st.integers(0, 14)
happenings = st.tuples(
    st.sampled_from(["stored", "stored", "stored", "rejected", "abandoned"]), sequences, st.integers(0, 5)
)


@settings(max_examples=200)
@given(st.integers(0, 2), st.lists(st.lists(happenings, min_size=1, max_size=6), max_size=8))
def test_the_ledger_agrees_with_a_dict_under_any_order_of_frames_repeats_bad_frames_and_gaps(services, first, groups):
    flight, model = Flight(services, first), {}
    for group in groups:
        messages = []
        for disposition, start, length in group:
            end = start + length if disposition == "abandoned" else start
            latitude = "north" if disposition == "rejected" else 1
            is_gap = disposition == "abandoned"
            messages.append(
                gap(flight.session, start, end) if is_gap else frame(ASSET, flight.session, start, latitude=latitude)
            )
            for sequence in range(max(start, first), end + 1):
                model.setdefault(sequence, disposition)
        hole = next(sequence for sequence in range(first, 99) if sequence not in model)
        assert flight.commit(messages) == (hole - 1 if hole > first else None)

    spans = flight.rows("from_sequence, to_sequence, disposition", "ingest_ledger")
    assert [(n, disposition) for start, end, disposition in spans for n in range(start, end + 1)] == sorted(
        model.items()
    )
    assert flight.rows("sequence_number", "telemetry_frames") == [(n,) for n in sorted(model) if model[n] == "stored"]
    counts = tuple(list(model.values()).count(name) for name in ("stored", "rejected", "abandoned"))
    assert flight.rows("stored_count, rejected_count, abandoned_count", "flight_sessions") == [counts]


def test_several_workers_on_the_same_sessions_neither_strand_a_watermark_nor_deadlock(services):
    flights = [Flight(services), Flight(services)]

    def work(offset):
        for sequence in range(1 + offset, 121, 4):
            order = flights if offset % 2 else flights[::-1]
            flights[0].commit([message for flight in order for message in flight.frames([sequence, sequence + 1])])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [flight.rows("watermark, stored_count", "flight_sessions") for flight in flights] == [[(121, 121)]] * 2


def test_a_gap_of_any_length_is_one_range(services):
    flight = Flight(services, first=0)
    flight.commit(flight.frames([2**63 - 1]))
    assert flight.commit([gap(flight.session, 0, 2**63 - 2)]) == 2**63 - 1
    assert len(flight.rows("from_sequence", "ingest_ledger")) == 2


def test_ledger_and_frame_commit_together_and_a_frame_that_postgresql_refuses_is_rejected(services):
    services.database.rows("ALTER TABLE analytics_intake.telemetry_frames ADD CHECK (sequence_number <> 2)")
    flight = Flight(services)
    assert flight.commit(flight.frames([1, 2, 3])) == 3
    assert flight.rows("from_sequence, disposition", "ingest_ledger") == [(1, "stored"), (2, "rejected"), (3, "stored")]
    assert flight.rows("sequence_number", "telemetry_frames") == [(1,), (3,)]
