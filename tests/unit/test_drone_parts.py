import uuid

import fakeredis
from hypothesis import given
from hypothesis import strategies as st

from core.drone.acks import Ack, AckRelay, publish_acks
from core.drone.inbox import Inbox
from core.drone.rules import FRAME, Frame, item_for, judge
from tests.support.deployment import eventually
from tests.support.drones import frame
from tests.support.events import dump

ASSET, SESSION = str(uuid.uuid4()), str(uuid.uuid4())


def test_assets_take_turns_in_the_inbox():
    inbox = Inbox()
    for number in range(5000):
        inbox.put("replaying", b"%d" % number)
    inbox.put("live", b"live")
    taken = inbox.take(100, timeout=0)
    assert b"live" in taken
    assert [item for item in taken if item != b"live"] == [b"%d" % number for number in range(99)]


def test_one_asset_cannot_fill_the_inbox():
    inbox, megabyte = Inbox(), bytes(2**20)
    assert sum(inbox.put("flooding", megabyte) for _ in range(300)) == 223
    assert inbox.put("live", megabyte)


def test_acks_that_are_published_out_of_order_never_fall():
    client, heard = fakeredis.FakeRedis(protocol=2), []
    relay = AckRelay(client)
    relay.wait_until_listening()
    with relay.listening(ASSET, heard.append):
        publish_acks(client, [Ack(ASSET, SESSION, sequence, "") for sequence in (20, 10, 30)], as_of_ms=2**62)
        eventually(lambda: len(heard) == 3)
    relay.close()
    assert [ack.sequence for ack in heard] == [20, 20, 30]


values = (
    st.none() | st.booleans() | st.integers(-(10**400), 10**400) | st.floats() | st.text("a\0é") | st.just({"a": []})
)


@given(st.sampled_from(sorted(FRAME.document["properties"].keys() - {"session_uuid", "sequence_number"})), values)
def test_a_frame_with_a_readable_session_and_sequence_always_gets_a_disposition(field, value):
    message = judge(item_for(ASSET, dump(frame(ASSET, SESSION, 1, **{field: value}))))
    assert isinstance(message, Frame)
    assert (message.row is None) != (message.reason is None)


@given(st.binary())
def test_any_bytes_are_judged_without_a_crash(body):
    assert judge(item_for(ASSET, body)).body == body
