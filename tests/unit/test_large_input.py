"""The short cuts that large or flawed input takes never let in what the long way would not."""

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ackord.contract.content import NOT_FINITE, TOO_DEEP
from core.catalog.model import Catalog
from core.catalog.payload_schema import prepared
from core.errors import Refused
from core.game.protocol import players_in, read_calls
from core.game.rules import judge
from core.intake.flawed import flawed_rejection
from core.intake.model import new_ingestion
from core.mobile.batch import read_batch
from core.schemas import Schema
from core.schemas.outline import outline
from core.wire import parse, split_list
from tests.support.events import ABSENT, GAME, batch, call, dump, nested

ROW = {"properties": {"a": {"type": "integer"}, "b": {"type": ["string", "null"]}}, "required": ["b"]}
TABLE = Schema(prepared({"properties": {"rows": {"type": "array", "items": ROW}, "note": {"type": "string"}}}))

names = st.sampled_from("ab")
values = st.recursive(st.none() | st.integers(0, 1), lambda v: st.lists(v, max_size=3) | st.dictionaries(names, v))
schemas = st.recursive(
    st.sampled_from([True, False, {"type": "integer"}, {"type": "object"}, {"const": [0]}, {"minProperties": 1}]),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            **dict.fromkeys(("items", "additionalProperties"), inner),
            **dict.fromkeys(("minItems", "maxItems"), st.integers(0, 3)),
            "properties": st.dictionaries(names, inner),
            "prefixItems": st.lists(inner, min_size=1, max_size=2),
            "required": st.lists(names, unique=True),
        },
    ),
    max_leaves=4,
)


@given(values, schemas)
def test_an_outline_is_valid_exactly_when_its_value_is(value, schema):
    assert jsonschema_rs.is_valid(schema, outline(value, schema)) == jsonschema_rs.is_valid(schema, value)


@pytest.mark.parametrize(
    ("last_row", "more", "code"),
    [
        ({"b": "x"}, {}, None),
        ({"b": "ada@example.org"}, {}, "prohibited_content"),
        ({"b": "\0"}, {}, "invalid_event"),
        ({"a": NOT_FINITE, "b": "x"}, {}, "invalid_event"),
        ({"a": "1", "b": "x"}, {}, "invalid_payload"),
        ({"a": "1", "b": "x"}, {"surplus": 1}, "unknown_field"),
    ],
)
@pytest.mark.parametrize("row", [{"a": None, "b": None}, {"a": None, "b": "x"}])
def test_a_large_payload_with_nulls_for_absent_fields_is_checked_to_its_end(row, last_row, more, code):
    payload = {"rows": [*(dict(row) for _ in range(300)), dict(last_row)], "note": None} | more
    rejection = flawed_rejection({"payload": payload}, [], TABLE, payload, "payload")
    assert (rejection and rejection.code) == code
    assert rejection or TABLE.is_valid(payload)


def test_a_flaw_in_each_of_many_categories_does_not_hide_a_missing_type():
    flawed = dump(call(category=[1] * 100, type=ABSENT))
    verdict = judge(new_ingestion("game", GAME, "player"), flawed, Catalog.built_in())
    assert verdict.rejection.message == "event.type is required"


@pytest.mark.parametrize("number", ["9" * 400, "9" * 400 + ".5", "0." + "1" * 5000, "1e-" + "1" * 5000], ids=len)
def test_a_long_number_is_read_alike_beside_a_flawed_sibling(number):
    (piece, flawed), _ = split_list(f"[{number},{'9' * 5000}]".encode())
    assert (piece, parse(flawed)) == (number.encode(), NOT_FINITE)


def test_every_depth_near_the_parsers_own_limit_is_cut_or_read():
    for depth in range(800, 1100):
        assert players_in(read_calls(dump(call(x=nested(depth))))) == {"player-1"}
        (event,) = read_batch(dump(batch([{"x": nested(depth)}]))).events
        assert repr(TOO_DEEP) in repr(parse(event))


@pytest.mark.parametrize("body", [b"[1NaN]", b"[NaN1]", b'[NaN,"\x01"]', b'["\\\xed\xa0\x80"]'])
def test_repair_makes_no_json_of_what_was_none(body):
    with pytest.raises(Refused):
        split_list(body)
