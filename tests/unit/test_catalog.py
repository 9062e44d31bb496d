import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ackord.events
from ackord.typed import payload_of
from core.catalog.compatibility import breaking_changes
from core.catalog.lint import lint
from core.catalog.model import Catalog
from core.catalog.python_classes import python_classes
from core.intake.flawed import last_rejection


def source(payload=None, **entry):
    event = {"applications": ["shop"], "payload": payload or {}} | entry
    return json.dumps({"version": 1, "applications": {"shop": {"principal": "user"}}, "events": {"cart.seen": event}})


def with_field(schema, **more):
    return source({"properties": {"a": schema}, **more})


def changes(old, new):
    assert lint(old) == lint(new) == []
    return breaking_changes(Catalog.parse(old), Catalog.parse(new))


def test_the_built_in_catalog_is_clean_and_the_built_in_classes_come_from_it():
    catalog = Catalog.built_in()
    assert lint(catalog.source) == []
    assert Path(ackord.events.__file__).read_text() == python_classes(catalog)


def test_every_problem_is_reported_at_once_with_its_line():
    problems = lint(
        """version: 1
applications:
  shop: {principal: customer}
  quiz: {principal: game}
events:
  cart.seen:
    applications: [shop, shpo]
    require: [game_id]
    payload:
      required: [total, totl]
      properties:
        total: {type: int, minimun: 0}
        buyerEmail: {type: string}
        code: {pattern: "(?=a)"}
        price: {$ref: "https://schemas.example/price.json"}
        total: {type: int, minimun: 0}
        buyer: {properties: {name: {type: string}}}
        email_opt_in: {type: boolean}
  cart_seen: {applications: [quiz]}
"""
    )
    assert [(line, code) for line, code, _ in problems] == [
        *[(3, "structure"), (7, "unknown-application"), (8, "unknown-key"), (10, "schema"), (13, "privacy")],
        *[(14, "schema"), (15, "reference"), (16, "repeated-key"), (16, "schema"), (16, "unknown-key")],
        *[(17, "privacy"), (19, "game"), (19, "name")],
    ]
    assert "did you mean minimum?" in problems[9].message


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a:\n\tb: 1", "indent with spaces"),
        ("a:\xa01\nb: 2", "line 1 has a no-break space"),
        ("[]", "must be of type object"),
        ("a: !!python/object:os.system x", "tag"),
        ("a: &a [*a]", "aliases"),
        (BOMB, "aliases"),
        ("[" * 5000, "deep"),
        (with_field({"$ref": "#/$defs/a"}, **{"$defs": {"a": {"items": {"$ref": "#/$defs/a"}}}}), "back to itself"),
        (with_field({"$ref": "file:///etc/passwd"}), "Nothing is fetched"),
        (with_field({"type": "string", "enum": [1.0]}), "needs quotes"),
        (with_field({"const": "ada@example.org"}), "an email address"),
        (with_field({"format": "datetime"}), "date-time"),
        ("version: !!bool maybe", "tag"),
        (with_field({"minimum": 2, "maximum": 1}), "nothing would be valid"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_catalog_gets_a_message(text, message):
    assert message in lint(text)[0].message


def test_yaml_is_read_as_people_mean_it():
    text = source(description=None).replace("{}", "{properties: {on: &a {enum: [no, 2027-01-02]}, 404: {<<: *a}}}")
    assert lint(text) == []
    assert Catalog.parse(text).types["cart.seen"].payload.is_valid({"on": "no", "404": "2027-01-02"})


def test_objects_are_closed_at_every_depth_also_through_references_and_alternatives():
    shape = {"properties": {"x": {"type": "integer"}}}
    payload = {
        "$defs": {"shape": shape},
        "properties": {"a": {"items": {"$ref": "#/$defs/shape"}}, "b": {"anyOf": [shape]}},
    }
    is_valid = Catalog.parse(source(payload)).types["cart.seen"].payload.is_valid
    assert [is_valid(value) for value in ({"a": [{"x": 1}], "b": {"x": 1}}, {"a": [{"y": 1}]}, {"b": {"y": 1}})] == [
        True,
        False,
        False,
    ]


CARD_OR_CASH = {
    "oneOf": [
        {"required": ["kind"], "properties": {"kind": {"const": "card"}, "amount": {"type": "integer"}}},
        {"required": ["kind"], "properties": {"kind": {"const": "cash"}}},
    ]
}
REFINED = {
    "properties": {"o": {"properties": {"k": {}, "z": {}}}},
    "allOf": [{"properties": {"o": {"properties": {"k": {"minimum": 1}}}}}],
}


@pytest.mark.parametrize(
    ("schema", "payload", "code"),
    [
        (CARD_OR_CASH, {"kind": "card", "amount": None}, None),
        (CARD_OR_CASH, {"kind": "card", "amount": "x"}, "invalid_payload"),
        (CARD_OR_CASH, {"kind": "card", "tip": None}, "unknown_field"),
        (REFINED, {"o": {"k": 1, "z": 2}}, None),
        (REFINED, {"o": {"k": 0}}, "invalid_payload"),
        ({}, {"k": 1}, "unknown_field"),
        ({"properties": {"at": {"format": "date-time"}}}, {"at": "2027-01-02T10:00:00+0530"}, None),
        ({"properties": {"at": {"format": "date-time"}}}, {"at": "2027-01-02T10:00:00"}, "invalid_payload"),
    ],
)
def test_the_contracts_rules_hold_for_a_teams_own_schemas(schema, payload, code):
    flaws = Catalog.parse(source(schema)).types["cart.seen"].payload.flaws(payload)
    rejection = last_rejection(None, [], flaws, "payload")
    assert (rejection and rejection.code) == code


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (source(), with_field({"type": "string"}), None),
        (with_field({"enum": [1]}), with_field({"enum": [1, 2], "description": "more"}), None),
        (with_field({"type": "integer", "maximum": 5}, required=["a"]), with_field({"type": "number"}), None),
        (with_field({"enum": ["x"]}), with_field({"type": "string", "maxLength": 9}), None),
        (with_field({"anyOf": [{"type": "string"}]}), with_field({"anyOf": [{"type": "string"}, {"const": 1}]}), None),
        (source(requires=["game_id"]), source(needs_consent=False), None),
        (source(), source().replace("cart.seen", "cart.viewed"), "may no longer send it"),
        (source(), source().replace('"user"', '"vendor_member"'), "another principal"),
        (source(needs_consent=False), source(), "now needs consent"),
        (source(), source(requires=["game_id"]), "now requires game_id"),
        (with_field({}), source(), "payload.a is no longer allowed"),
        (with_field({}), with_field({}, required=["a"]), "payload.a is now required"),
        (with_field({"enum": [1, True]}), with_field({"enum": [1, 1]}), "by its enum"),
        (
            with_field({"items": {"maxLength": 5}}),
            with_field({"items": {"maxLength": 4}}),
            "payload.a[] may take less than before, by its maxLength",
        ),
        (with_field({"minimum": 0}), with_field({"exclusiveMinimum": 0}), "exclusiveMinimum"),
        (
            source({"additionalProperties": True}),
            with_field({"type": "string"}, additionalProperties=True),
            "payload.a may take less",
        ),
        (with_field({"pattern": "a"}), with_field({"pattern": "b"}), "by its pattern"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_change_is_breaking_if_it_would_reject_an_old_apps_event(old, new, expected):
    found = changes(old, new)
    assert expected in found[0] if expected else found == []


small = st.integers(0, 2)
schemas = st.recursive(
    st.fixed_dictionaries(
        {},
        optional={
            "type": st.sampled_from(["integer", "number", "string", "object", ["string", "null"]]),
            "enum": st.sampled_from([[1], [1, "a"], [True]]),
            **dict.fromkeys(("minimum", "exclusiveMaximum", "maxLength"), small),
        },
    ),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "items": inner,
            "properties": st.fixed_dictionaries({"a": inner}),
            "additionalProperties": st.booleans(),
            "anyOf": st.lists(inner, min_size=1, max_size=2),
        },
    ),
    max_leaves=2,
)
SCALARS = [None, True, -1, 0, 1, 1.5, 2, "", "a", "abc"]
VALUES = [*SCALARS, [], {}, *(wrapped for value in SCALARS for wrapped in ([value], {"a": value}, {"b": value}))]


@settings(max_examples=400)
@given(schemas, schemas, st.booleans())
def test_a_change_that_is_let_through_rejects_nothing_that_was_valid(before, edit, merge):
    old, new = (Catalog.parse(with_field(schema)) for schema in (before, before | edit if merge else edit))
    was_valid, is_valid = (catalog.types["cart.seen"].payload.is_valid for catalog in (old, new))
    assert breaking_changes(old, new) or all(is_valid({"a": value}) for value in VALUES if was_valid({"a": value}))


def test_generated_classes_run_and_mypy_checks_their_use(tmp_path):
    line = {"required": ["sku"], "properties": {"sku": {"type": "string"}, "unit-price": {"type": "number"}}}
    properties = {
        "from": {"enum": ["home", 'a "b"']},
        "str": {"type": ["string", "null"]},
        "lines": {"type": "array", "items": line},
        "2x": {"type": "object", "additionalProperties": {"type": "integer"}},
        "note": {"type": "string"},
    }
    text = source({"required": ["from", "str"], "properties": properties}, description='🎉 ends in a "quote"')
    (tmp_path / "shop.py").write_text(module := python_classes(Catalog.parse(text)))
    exec(module, namespace := {"__name__": "builtins"})
    event = namespace["CartSeen"](from_="home", str_=None, f_2x={"a": 1})
    assert (dataclasses.is_dataclass(event), payload_of(event)) == (True, {"from": "home", "str": None, "2x": {"a": 1}})

    (tmp_path / "use.py").write_text(
        """from shop import CartSeen
CartSeen(from_="home", str_=None, lines=[{"sku": "a", "unit-price": 1}])
CartSeen(from_="away", str_=None)
CartSeen(from_="home")
CartSeen(from_="home", str_=None, lines=[{"sku": 1}])
"""
    )
    mypy = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "use.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert [line.split(": ")[0] for line in mypy.stdout.splitlines() if ": error" in line] == [
        "use.py:3",
        "use.py:4",
        "use.py:5",
    ]
