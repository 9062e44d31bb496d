"""Each short cut gives exactly what the rules give, and is really taken."""

import uuid
from contextlib import suppress
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.catalog.model import Catalog
from core.drone import plain_frames
from core.drone import rules as drone_rules
from core.errors import Refused
from core.intake.model import new_ingestion
from core.mobile import precedent
from core.mobile import rules as mobile_rules
from core.mobile.batch import read_batch
from tests.support.drones import frame
from tests.support.events import ABSENT, batch, changed, dump, moment, nested, user_event, verbatim

CATALOG = Catalog.built_in()
ASSET, SESSION = str(uuid.uuid4()), str(uuid.uuid4())
EVENT = user_event(context__extra={"a": 1})
ODD_VALUES = [
    *(None, True, False, 0, 1, -1, 2, 90, 91, 2**31, 2**63 - 1, 2**63, 1.0, 1.5, -0.0, [], {}, nested(40)),
    *("", "1", "NaN", "a\0", "ada@example.org", "source_gap", "x" * 300, {"email": "x"}, "game.selected", "user-2"),
    *(ASSET, ASSET.upper(), ASSET + "\n", ASSET.replace("-", ""), SESSION, "2027-02-30T00:00Z"),
    *(moment(), moment() + "\n", moment()[:-6], moment(days=-31), moment(minutes=6), moment().replace("-", "")),
    *map(verbatim, ("NaN", "1e999", "1e2", r'"\ud800"')),
]


def paths(document, prefix=""):
    for name, value in document.items():
        yield prefix + name
        yield from paths(value, f"{prefix}{name}__") if isinstance(value, dict) else ()


def odd_values_for(path, document):
    return [*ODD_VALUES, *[ABSENT] * (path in paths(document))]


def ingestion(user="user-1"):
    return new_ingestion("mobile", "consumer-app", "user") | {"actor_id": user}


@pytest.mark.parametrize("path", [*paths(EVENT), "unknown", "payload__score", "payload__unknown", "group_session_id"])
def test_an_accepted_sibling_changes_no_verdict(path):
    header = ingestion()
    assert precedent.judge(header, dump(EVENT), CATALOG).row
    for raw in (dump(changed(EVENT, {path: value})) for value in odd_values_for(path, EVENT)):
        (raw,) = read_batch(dump(batch([verbatim(raw.decode())]))).events
        assert precedent.judge(header, raw, CATALOG) == mobile_rules.judge(header, raw, CATALOG)


def test_a_precedent_serves_its_own_batch_and_catalog_alone():
    header, sibling = ingestion(), dump(EVENT | {"event_id": ASSET})
    precedent.judge(header, dump(EVENT), CATALOG)
    with patch.object(mobile_rules, "judge", side_effect=AssertionError):
        assert precedent.judge(header, sibling, CATALOG).row
    assert precedent.judge(ingestion("user-2"), sibling, CATALOG).rejection.code == "actor_mismatch"
    assert precedent.judge(header, sibling, Catalog(1, "", {}, {})).rejection.code == "unknown_event_type"


@pytest.mark.parametrize("field", [*drone_rules.COLUMNS, "type", "unknown"])
def test_reading_a_frame_in_one_step_changes_no_verdict(field):
    for value in odd_values_for(field, frame(ASSET, SESSION, 1)):
        item = drone_rules.item_for(ASSET, dump(frame(ASSET, SESSION, 1, **{field: value})))
        assert plain_frames.judge(item) == drone_rules.judge(item)


def test_a_flawless_frame_is_read_in_one_step():
    with patch.object(drone_rules, "judge", side_effect=AssertionError):
        assert plain_frames.judge(drone_rules.item_for(ASSET, dump(frame(ASSET, SESSION, 1, heading=90)))).row


@settings(max_examples=50)
@given(
    st.sampled_from(["application_id", r"\u0061pplication_id"]),
    st.text(" \t\r\n", max_size=2),
    st.sampled_from(["consumer-app", r"consumer\u002dapp", "vendor-app", ""]),
)
def test_a_second_application_is_found_however_it_is_spelt(key, space, value):
    event, mixed = verbatim(f'{{"{key}"{space}:{space}"{value}"}}'), True
    with suppress(Refused):
        mixed = not read_batch(dump(batch([event])))
    assert mixed == (not value.startswith("consumer"))
