"""The server's acceptance criteria and invariants, from outside."""

import pytest

from ackord.contract.routes import MOBILE_EVENTS
from tests.support.deployment import eventually, outcomes, refusal
from tests.support.events import batch, moment, nested, new_id, user_event, vendor_event, verbatim


@pytest.fixture
def user():
    return new_id()


@pytest.fixture
def outcome_of(ackord, user):
    return lambda **changes: ackord.send(user, [user_event(user, **changes)])[0]


@pytest.mark.parametrize("path", MOBILE_EVENTS.values())
@pytest.mark.parametrize("token", [None, "nonsense", "a.b.c", "é"])
def test_routes_require_a_telemetry_principal(ackord, path, token):
    assert refusal(ackord.request("POST", path, token, batch([user_event()]))) == (401, "unauthenticated")


def test_user_and_vendor_routes_are_isolated(ackord, user):
    member, _ = ackord.new_member()
    for route, token in [
        ("vendor_member", ackord.token("user", user)),
        ("user", ackord.token("vendor_member", member)),
    ]:
        assert refusal(ackord.request("POST", MOBILE_EVENTS[route], token, batch([{}]))) == (403, "wrong_route")
    assert refusal(ackord.post(user, batch([{}], "vendor_member"))) == (403, "application_not_allowed")


def test_a_user_event_cannot_be_submitted_as_a_vendor_event_or_the_reverse(ackord):
    member, vendor = ackord.new_member()
    as_vendor = [user_event(member), user_event(member, actor__type="vendor_member")]
    as_user = [vendor_event(member, vendor), vendor_event(member, vendor, actor__type="user")]
    assert ackord.send(member, as_vendor, "vendor_member") == ["actor_mismatch", "event_not_allowed"]
    assert ackord.send(member, as_user) == ["actor_mismatch", "event_not_allowed"]


def test_vendor_id_must_match_membership(ackord):
    member, vendor = ackord.new_member()
    events = [vendor_event(member, vendor), vendor_event(member, "another")]
    assert ackord.send(member, events, "vendor_member") == ["stored", "vendor_mismatch"]


def test_a_member_cannot_attribute_telemetry_to_a_vendor_outside_the_live_membership(ackord):
    member, vendor = ackord.new_member()

    def post():
        return ackord.post(member, batch([vendor_event(member, vendor)], "vendor_member"), "vendor_member")

    assert outcomes(post()) == ["stored"]
    ackord.cli("member", "add", "another", member)
    eventually(lambda: outcomes(post()) == ["vendor_mismatch"], seconds=5)
    ackord.cli("member", "remove", member)
    eventually(lambda: post().status == 403, seconds=5)
    assert refusal(post()) == (403, "membership_inactive")


def test_batch_contains_1_to_50_events(ackord, user):
    events = [user_event(user) for _ in range(51)]
    assert refusal(ackord.post(user, batch([]))) == (400, "invalid_batch")
    assert refusal(ackord.post(user, batch(events))) == (400, "invalid_batch")
    assert ackord.send(user, events[:50]) == ["stored"] * 50


def test_batch_uses_one_application_id(ackord, user):
    events = [user_event(user, application_id=name) for name in ("consumer-app", "vendor-app")]
    assert refusal(ackord.post(user, batch(events))) == (400, "mixed_applications")
    assert ackord.count(user) == 0


def test_five_minute_future_skew(ackord, user, outcome_of):
    assert outcome_of(occurred_at=moment(minutes=4)) == "stored"
    (rejected,) = ackord.post(user, batch([user_event(user, occurred_at=moment(minutes=6))])).json()["rejected"]
    assert (rejected["code"], rejected["retryable"]) == ("timestamp_in_future", True)
    response = ackord.post(user, batch([user_event(user)], sent_at=moment(minutes=6)))
    assert (*refusal(response), response.json()["error"]["retryable"]) == (400, "clock_skew", True)


def test_thirty_day_offline_age(outcome_of):
    assert outcome_of(occurred_at=moment(days=-30, minutes=1)) == "stored"
    assert outcome_of(occurred_at=moment(days=-30, minutes=-1)) == "timestamp_too_old"


def test_schema_version_1_required(outcome_of):
    assert outcome_of(schema_version=2) == "unsupported_schema_version"


def test_event_must_be_in_the_tranche_1_catalog(outcome_of):
    assert outcome_of(event_type="game.invented") == "unknown_event_type"


def test_unknown_fields_rejected(outcome_of):
    assert outcome_of(payload__colour="red") == "unknown_field"


def test_payload_maximum_32_kib(outcome_of):
    padding = 32768 - len('{"k":""}')
    assert outcome_of(payload={"k": "x" * padding}) == "unknown_field"
    assert outcome_of(payload={"k": "x" * (padding + 1)}) == "payload_too_large"


def test_context_extra_maximum_8_kib(outcome_of):
    assert outcome_of(context__extra={"k": "x" * 8184}) == "stored"
    assert outcome_of(context__extra={"k": "x" * 8185}) == "extra_too_large"


@pytest.mark.parametrize("extra", [{"k": "ada@example.org"}, {"apiKey": "x"}, {"chat": "hi"}, {"k": "51.5072,-0.1276"}])
def test_contact_data_credentials_message_bodies_and_coordinates_are_rejected(outcome_of, extra):
    assert outcome_of(context__extra=extra) == "prohibited_content"


def test_user_behavioural_events_require_analytics_consent(ackord, user, outcome_of):
    assert outcome_of(consent__analytics_allowed=False) == "consent_required"
    assert ackord.count(user) == 0


def test_duplicate_event_ids_do_not_create_another_row(ackord, user):
    event = user_event(user)
    assert ackord.send(user, [event, event]) == ["stored", "duplicate_in_batch"]
    retried = event | {"event_id": event["event_id"].upper(), "occurred_at": moment(days=-31), "client_sequence": 9}
    answer = ackord.post(user, batch([retried])).json()
    assert answer["accepted"] == [{"index": 0, "event_id": retried["event_id"], "duplicate": True}]
    assert ackord.rows("SELECT client_sequence FROM mobile_events WHERE actor_id = %s", user) == [(0,)]


def test_an_id_stored_for_another_actor_is_a_conflict(ackord, user, outcome_of):
    ackord.send("someone-else", [event := user_event("someone-else")])
    assert outcome_of(event_id=event["event_id"]) == "id_conflict"


def test_valid_events_survive_partial_batch_failure(ackord, user):
    ackord.send(user, [earlier := user_event(user)])
    answer = ackord.post(user, batch([user_event(user), user_event(user, payload=[]), earlier])).json()
    counts = "submitted_count, accepted_count, duplicate_count, rejected_count, batch_id::text"
    rows = ackord.rows(f"SELECT {counts} FROM mobile_event_batches WHERE ingestion_id = %s", answer["ingestion_id"])
    assert rows == [(3, 1, 1, 1, answer["batch_id"])]
    assert ackord.count(user) == 2


def test_a_malformed_event_does_not_discard_its_siblings(ackord, user):
    values = [verbatim("NaN"), "\0", "\ud83c", nested(50_000), verbatim("9" * 6000)]
    malformed = [None, [], *(user_event(user, context__extra__k=value) for value in values)]
    results = ackord.send(user, [user_event(user), *malformed, user_event(user)])
    assert results == ["stored", *["invalid_event"] * len(malformed), "stored"]


def test_rejected_payloads_are_not_retained(ackord, user):
    canary = "canary9182736450"
    places = ["event_id", "event_type", "occurred_at", "actor__id", "payload__score", "application_session_id", canary]
    events = [user_event(user, **{place: canary}) for place in places]
    events += [user_event(user, context__app_version=canary, payload={canary: f"{canary}@example.org"})]
    with ackord.services.redis.monitor() as monitor:
        response = ackord.post(user, batch(events))
        ackord.services.redis.echo("the end")
        traffic = []
        while (line := monitor.connection.read_response(disable_decoding=True)) and b"the end" not in line:
            traffic.append(line.decode())
    assert len(response.json()["rejected"]) == ackord.count(user, "mobile_event_rejections") == len(events)
    assert "XADD" in "".join(traffic)
    assert canary not in response.data.decode() + ackord.everything_stored() + ackord.logs() + "".join(traffic)


def test_a_stored_event_has_the_envelopes_columns(ackord, user):
    event = user_event(user, context__extra={"note": "100% 'quoted' \\ \t नमस्ते 🎮"}, client_sequence=2**63 - 1)
    ackord.send(user, [event])
    row = ackord.value("SELECT to_jsonb(e) FROM mobile_events e WHERE actor_id = %s", user)
    same = event.keys() - {"actor", "occurred_at"}
    assert {name: row[name] for name in same} == {name: event[name] for name in same}
    assert ackord.value("SELECT occurred_at = %s FROM mobile_events WHERE actor_id = %s", event["occurred_at"], user)
