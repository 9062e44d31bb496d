import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.catalog.model import Catalog
from core.intake.model import new_ingestion
from core.mobile.batch import read_batch
from core.mobile.rules import COLUMNS, judge
from fuzz.storable import assert_row_is_storable
from tests.support.events import ABSENT, batch, changed, dump, nested, user_event, vendor_event, verbatim

CATALOG = Catalog.built_in()
NOW = datetime(2027, 3, 1, 12, tzinfo=UTC)


def at(**offset):
    return (NOW + timedelta(**offset)).isoformat()


def verdict_on(event, application="consumer-app", actor=("user", "user-1"), vendor=None):
    ingestion = new_ingestion("mobile", application, actor[0])
    ingestion |= {"actor_id": actor[1], "vendor_id": vendor, "received_at": NOW}
    return judge(ingestion, read_batch(dump(batch([event]))).events[0], CATALOG)


def user_verdict(**changes):
    return verdict_on(user_event(**{"occurred_at": at()} | changes))


def column(verdict, name):
    value = dict(zip(COLUMNS, verdict.row, strict=True))[name]
    return value[1:].decode() if name in ("context", "consent", "payload") else value


@pytest.mark.parametrize(
    "changes",
    [
        {"occurred_at": at(minutes=5)},
        {"occurred_at": at(days=-30)},
        {"timezone_offset_minutes": -720},
        {"timezone_offset_minutes": 840},
        {"client_sequence": 2**63 - 1},
        {"schema_version": 1.0, "client_sequence": verbatim("1e3")},
        {"application_id": None, "group_session_id": None, "context__extra": None},
        {"context__device_model": ""},
        {"context__extra": {"k": "é" * 4092}},
        {"context__extra__deep": nested(29)},
        {"context__extra__big": 10**40},
        {"context__extra__escaped": "\\u0000 \\ud83c NaN"},
        {"event_type": "consent.updated", "payload": {"analytics_allowed": False}, "consent__analytics_allowed": False},
    ],
)
def test_an_event_at_the_edge_of_a_rule_is_accepted(changes):
    assert user_verdict(**changes).rejection is None


@pytest.mark.parametrize(
    "spelling",
    [
        "2027-03-01T12:00:00Z",
        "2027-03-01t12:00:00.000000000z",
        "2027-03-01T17:30:00+0530",
        "2027-03-01T17:30:00,0+05:30",
        "2027-03-01 04:00:00-08",
        "2027-03-01T12:00Z",
    ],
)
def test_every_spelling_of_a_time_gives_the_same_moment(spelling):
    assert column(user_verdict(occurred_at=spelling), "occurred_at") == NOW


@pytest.mark.parametrize(
    ("spelling", "number"), [("1.798895665669E18", 1798895665669000000), ("9007199254740993.0", 2**53 + 1)]
)
def test_a_large_whole_double_is_the_exact_integer(spelling, number):
    assert repr(column(user_verdict(client_sequence=verbatim(spelling)), "client_sequence")) == str(number)


def test_whole_doubles_and_nulls_are_stored_as_a_clean_client_would_send_them():
    verdict = user_verdict(payload__duration_ms=3.0, payload__score=None, context__locale=None)
    assert column(verdict, "payload") == '{"objective_id":"bullseye","duration_ms":3}'
    assert "locale" not in json.loads(column(verdict, "context"))


REJECTIONS = [
    ({"event_id": "7"}, "invalid_event", "event_id must be a UUID"),
    ({"event_id": ABSENT}, "invalid_event", "event_id is required"),
    ({"schema_version": "1"}, "invalid_event", "schema_version must be of type integer"),
    ({"schema_version": True}, "invalid_event", "schema_version must be of type integer"),
    ({"schema_version": 0}, "unsupported_schema_version", "schema_version must be 1"),
    ({"event_type": ["a"]}, "invalid_event", "event_type must be of type string"),
    ({"event_type": "game.won"}, "unknown_event_type", "event_type game.won is not"),
    ({"event_type": "call.5550143999"}, "unknown_event_type", "event_type is not"),
    ({"actor": None}, "invalid_event", "actor is required"),
    ({"actor__id": 1}, "invalid_event", "actor.id must be of type string"),
    ({"actor__type": "vendor_member"}, "actor_mismatch", "actor"),
    ({"application_id": 5}, "invalid_event", "application_id must be of type string"),
    ({"event_type": "level_started"}, "event_not_allowed", "level_started"),
    ({"occurred_at": "2027-03-01T12:00:00"}, "invalid_event", "with an offset"),
    ({"occurred_at": "2027-02-30T12:00:00Z"}, "invalid_event", "occurred_at"),
    ({"occurred_at": "0001-01-01T00:00:00+14:00"}, "invalid_event", "occurred_at"),
    ({"occurred_at": 1803902400}, "invalid_event", "occurred_at"),
    ({"occurred_at": at(minutes=5, seconds=1)}, "timestamp_in_future", "5 minutes"),
    ({"occurred_at": at(days=30, seconds=1)}, "timestamp_implausible", "30 days"),
    ({"occurred_at": at(days=-30, seconds=-1)}, "timestamp_too_old", "30 days"),
    ({"timezone_offset_minutes": -721}, "invalid_event", "must be at least -720"),
    ({"client_sequence": 2**63}, "invalid_event", "client_sequence must be at most"),
    ({"client_sequence": 1.5}, "invalid_event", "client_sequence"),
    ({"context": ABSENT}, "missing_context", "context is required"),
    ({"context": []}, "invalid_event", "context must be of type object"),
    ({"context__platform": None}, "missing_context", "context.platform"),
    ({"context__app_version": ""}, "missing_context", "context.app_version"),
    ({"context__game_id": None}, "missing_context", "context.game_id"),
    ({"game_session_id": ABSENT}, "missing_context", "game_session_id"),
    ({"game_session_id": "round-1"}, "invalid_event", "game_session_id must be a UUID"),
    ({"consent": ABSENT}, "consent_required", "analytics_allowed"),
    ({"consent__analytics_allowed": None}, "consent_required", "analytics_allowed"),
    ({"consent__analytics_allowed": "true"}, "invalid_event", "consent.analytics_allowed must be of type boolean"),
    ({"consent__policy_version": ABSENT}, "invalid_event", "consent.policy_version is required"),
    ({"payload__objective_id": "é" * 16400}, "payload_too_large", "32768"),
    ({"context__extra": {"k": "é" * 4092 + "x"}}, "extra_too_large", "8192"),
    ({"context__locale": "ada@example.org"}, "prohibited_content", "context.locale holds an email address"),
    ({"consent__policy_version": "+44 20 7946 0958"}, "prohibited_content", "consent.policy_version"),
    ({"actor__email": "x"}, "prohibited_content", "actor.email"),
    ({"context__extra": {"ada@example.org": 1}}, "prohibited_content", "context.extra.* holds"),
    ({"context__extra": {"a": "\0", "b": [{"password": 1}]}}, "prohibited_content", "context.extra.b[0].password"),
    ({"colour": "red"}, "unknown_field", "colour is not a known field"),
    ({"context__colour": None}, "unknown_field", "context.colour"),
    ({"actor__role": "x", "payload__duration_ms": -1}, "unknown_field", "actor.role"),
    ({"payload__k123456789": 1}, "unknown_field", "payload.* is not"),
    ({"payload": ABSENT}, "invalid_payload", "payload must be of type object"),
    ({"payload__duration_ms": None}, "invalid_payload", "payload.duration_ms is required"),
    ({"payload__duration_ms": True}, "invalid_payload", "payload.duration_ms must be of type integer"),
    ({"payload__objective_id": "x" * 65}, "invalid_payload", "at most 64 characters"),
    ({"payload__objective_id": "a\0"}, "invalid_event", "payload.objective_id holds a NUL"),
    ({"payload__score": verbatim("-Infinity")}, "invalid_event", "payload.score is NaN"),
    ({"context__extra__k": verbatim("1e400")}, "invalid_event", "out of range"),
    ({"context__extra__k": verbatim("9" * 5000)}, "invalid_event", "out of range"),
    ({"context__extra": {"\udc00": 1}}, "invalid_event", "surrogate"),
    ({"context__extra__k": nested(30)}, "invalid_event", "nested more than 32"),
    ({"context__extra__k": nested(100_000)}, "invalid_event", "nested more than 32"),
    ({"context__extra": "text"}, "invalid_event", "context.extra must be of type object"),
    ({"context__locale": "x" * 257}, "invalid_event", "context.locale must have at most 256"),
    ({"application_session_id": ABSENT}, "invalid_event", "application_session_id is required"),
]


@pytest.mark.parametrize(("changes", "code", "message"), REJECTIONS, ids=[row[2] for row in REJECTIONS])
def test_a_rejection_names_the_field_and_the_rule(changes, code, message):
    rejection = user_verdict(**changes).rejection
    assert rejection.code == code
    assert message in rejection.message


@pytest.mark.parametrize("event", [None, 7, "text", [], verbatim("NaN")])
def test_an_event_that_is_no_object_is_invalid(event):
    verdict = verdict_on(event)
    assert (verdict.rejection.code, verdict.label) == ("invalid_event", None)


def test_the_checks_run_in_the_contracts_order():
    faults = [
        ("unsupported_schema_version", {"schema_version": 2}),
        ("unknown_event_type", {"event_type": "nope"}),
        ("actor_mismatch", {"actor__id": "other"}),
        ("event_not_allowed", {"event_type": "offer.published"}),
        ("timestamp_too_old", {"occurred_at": at(days=-31)}),
        ("missing_context", {"context__game_id": ABSENT}),
        ("consent_required", {"consent__analytics_allowed": False}),
        ("payload_too_large", {"payload__objective_id": "x" * 40_000}),
        ("extra_too_large", {"context__extra__k": "x" * 9000}),
        ("prohibited_content", {"payload__password": "x"}),
        ("unknown_field", {"colour": "red"}),
        ("invalid_payload", {"payload__score": "3"}),
        ("invalid_event", {"application_session_id": "x"}),
    ]
    changes = {}
    for code, fault in reversed(faults):
        changes |= fault
        assert user_verdict(**changes).rejection.code == code


def test_a_vendor_event_needs_the_members_vendor_and_no_consent():
    def code(**changes):
        event = vendor_event(occurred_at=at(), **changes)
        rejection = verdict_on(event, "vendor-app", ("vendor_member", "member-1"), "vendor-1").rejection
        return rejection and rejection.code

    assert code() is None
    assert code(context__vendor_id="vendor-2") == "vendor_mismatch"
    assert code(context__vendor_id=ABSENT) == "missing_context"
    assert code(consent=ABSENT) == "invalid_event"


def test_a_remembered_clean_context_does_not_excuse_the_payload():
    assert user_verdict().rejection is None
    assert user_verdict(payload__objective_id="ada@example.org").rejection.code == "prohibited_content"


def test_only_plainly_harmless_values_of_a_rejected_event_are_kept():
    kept = user_verdict(event_type="game.won")
    dropped = user_verdict(event_type="ada@example.org", context__app_version="202.555.0143")
    assert (kept.event_type, kept.app_version) == ("game.won", "2.1.0")
    assert (dropped.event_type, dropped.app_version) == (None, None)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(exclude_characters="<")),
    lambda children: st.lists(children, max_size=3) | st.dictionaries(st.text(max_size=5), children, max_size=3),
    max_leaves=5,
)
EVENT = user_event(occurred_at=at())
PATHS = [*EVENT, *(f"{name}__{key}" for name in ("actor", "context", "consent", "payload") for key in EVENT[name])]


@given(st.sampled_from([*PATHS, "context__extra", "group_session_id"]), json_values)
def test_any_value_in_any_field_gets_a_verdict_and_never_a_crash(path, value):
    verdict = verdict_on(changed(EVENT, {path: value}))
    assert (verdict.row is None) != (verdict.rejection is None)
    if verdict.row:
        assert_row_is_storable(COLUMNS, verdict.row)


def test_prohibited_content_outranks_an_unknown_field_however_far_in_it_is():
    extra = {"many": [0] * 500, "last": "ada@example.org"}
    assert verdict_on(changed(EVENT, {"context__extra": extra, "payload__x": 1})).rejection.code == "prohibited_content"
