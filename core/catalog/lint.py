"""Finds every problem of a catalog at once, each with its line and a stable code."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import jsonschema_rs

from ackord.contract.content import Path, check_content
from ackord.contract.limits import OPTIONAL_CONTEXT
from core.catalog.payload_schema import ANNOTATIONS, BadReference, definition, prepared, subschemas
from core.catalog.python_classes import class_name
from core.catalog.source import NotYaml, Problem, Source
from core.identity.principal import GAME, USER, VENDOR_MEMBER
from core.mobile.envelope import SESSION_FIELDS
from core.schemas import Json, Schema, flaw_of

Finding = tuple[Path, str, str]

_NAME: Json = {"type": "string", "pattern": "^[A-Za-z][A-Za-z0-9_.:-]{0,127}$"}
_TEXT: Json = {"type": "string"}


def _fields(properties: Json, *required: str) -> Json:
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


_APPLICATION = _fields({"principal": {"enum": [USER, VENDOR_MEMBER, GAME]}, "description": _TEXT}, "principal")
_EVENT = _fields(
    {
        "description": _TEXT,
        "applications": {"type": "array", "items": _TEXT, "minItems": 1},
        "needs_consent": {"type": "boolean"},
        "requires": {"type": "array", "items": {"enum": [*OPTIONAL_CONTEXT, *SESSION_FIELDS]}},
        "number": {"type": "integer", "minimum": 0, "maximum": 2**31 - 1},
        "categories": {"type": "array", "items": _NAME, "maxItems": 16},
        "payload": {"type": "object"},
    },
    "applications",
)
_CATALOG = _fields(
    {
        "version": {"const": 1},
        "applications": {"type": "object", "additionalProperties": _APPLICATION},
        "events": {"type": "object", "additionalProperties": _EVENT},
    },
    "version",
    "applications",
    "events",
)

_TYPES = ["array", "boolean", "integer", "null", "number", "object", "string"]
_COUNT, _NUMBER, _SCHEMA = {"type": "integer", "minimum": 0}, {"type": "number"}, {"type": ["object", "boolean"]}
# One level of JSON Schema 2020-12. The standard ignores a misspelt keyword, and here that would let anything in.
_KEYWORDS = _fields(
    {
        **{name: {} for name in (*ANNOTATIONS, "const", "$ref")},
        "type": {"if": _TEXT, "then": {"enum": _TYPES}, "else": {"type": "array", "items": {"enum": _TYPES}}},
        "enum": {"type": "array", "minItems": 1},
        "required": {"type": "array", "items": _TEXT, "uniqueItems": True},
        "uniqueItems": {"type": "boolean"},
        "multipleOf": _NUMBER | {"exclusiveMinimum": 0},
        "pattern": _TEXT,
        "format": {"enum": ["date", "date-time", "duration", "hostname", "time", "uri", "uri-reference", "uuid"]},
        **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMBER),
        **{
            f"{bound}{what}": _COUNT
            for bound in ("min", "max")
            for what in ("Length", "Items", "Properties", "Contains")
        },
        **dict.fromkeys(("items", "contains", "propertyNames", "not", "if", "then", "else"), _SCHEMA),
        **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "unevaluatedItems"), _SCHEMA),
        **{
            name: {"type": "array", "items": _SCHEMA, "minItems": 1}
            for name in ("allOf", "anyOf", "oneOf", "prefixItems")
        },
        **{
            name: {"type": "object", "additionalProperties": _SCHEMA}
            for name in ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
        },
        "dependentRequired": {"type": "object"},
    }
)
_check_catalog, _check_keywords = (jsonschema_rs.Draft202012Validator(schema) for schema in (_CATALOG, _KEYWORDS))
_is_name = Schema(_NAME).is_valid
_SAMPLES = {"boolean": True, "integer": 1}


def lint(text: str) -> list[Problem]:
    try:
        source = Source(text)
    except NotYaml as error:
        return [error.problem]
    problems = {
        Problem(source.line_of(path), code, f"{'.'.join(map(str, path[-2:])) or 'the catalog'} {message}")
        for path, code, message in _findings(source.document)
    }
    return sorted(problems | set(source.repeated_keys))


def _findings(document: Any) -> Iterator[Finding]:
    known = [*_CATALOG["properties"], *_APPLICATION["properties"], *_EVENT["properties"]]
    yield from _shape(_check_catalog, document, (), "structure", known)
    applications, events = (_part(document, name, dict) for name in ("applications", "events"))
    for section, names in (("applications", applications), ("events", events)):
        for name in filter(lambda name: not _is_name(name), names):
            yield (section, name), "name", "must start with a letter, and have up to 128 letters, digits and _.:-"
    principals = {name: _part(entry, "principal", str) for name, entry in applications.items()}
    taken: dict[object, str] = {}
    for name, entry in events.items():
        path = ("events", name)
        if (other := taken.setdefault(class_name(name), name)) != name:
            yield path, "name", f"would get the same class name as {other}"
        if isinstance(entry, dict):
            yield from _applications(path, entry, principals, taken)
            yield from _payload((*path, "payload"), _part(entry, "payload", dict))


def _part(holder: Any, name: str, kind: type) -> Any:
    """Empty if it is missing or ill-typed, which is reported already. The other checks go on."""
    return holder[name] if isinstance(holder, dict) and isinstance(holder.get(name), kind) else kind()


def _shape(validator: Any, value: Any, path: Path, code: str, known: list[str]) -> Iterator[Finding]:
    for error in validator.iter_errors(value):
        if not (flaw := flaw_of(error)).is_unknown_field:
            yield (*path, *flaw.path), code, flaw.rule.replace("of type boolean", "true or false")
            continue
        for name in error.kind.as_dict()["unexpected"]:
            guess = "".join(f"; did you mean {match}?" for match in get_close_matches(name, set(known) - {name}, 1))
            yield (*path, *error.instance_path, name), "unknown-key", f"is not a known key here{guess}"


def _applications(path: Path, entry: Json, principals: dict[str, str], taken: dict[object, str]) -> Iterator[Finding]:
    names = [str(name) for name in _part(entry, "applications", list)]
    for index, name in enumerate(names):
        if name not in principals:
            yield (*path, "applications", index), "unknown-application", f"is {name}, which is not under applications"
    games = [name for name in names if principals.get(name) == GAME]
    if not games:
        if "number" in entry and set(names) <= principals.keys():
            yield (*path, "number"), "game", "is only for a game's types"
        return
    if any(principals.get(name) in (USER, VENDOR_MEMBER) for name in names):
        yield (*path, "applications"), "game", "cannot mix games with mobile apps"
    for key in entry.keys() & {"needs_consent", "requires"}:
        if entry[key]:
            yield (*path, key), "game", "is only for mobile types: a game's calls have no consent or context"
    if "number" not in entry:
        yield path, "game", "needs a number, since games send types by number"
    for game in games if "number" in entry else ():
        if (other := taken.setdefault((game, str(entry["number"])), str(path[-1]))) != path[-1]:
            yield (*path, "number"), "game", f"is also the number of {other}"


def _payload(path: Path, root: Json) -> Iterator[Finding]:
    findings = list(_schema(path, root, root, ("payload",)))
    if root.get("type", "object") != "object":
        findings.append(((*path, "type"), "schema", "must be object"))
    yield from findings
    if all(code == "privacy" for _, code, _ in findings):
        try:
            Schema(prepared(root))
        except BadReference as error:
            yield path, "reference", f"has a $ref that {error}"
        except ValueError as error:
            yield path, "schema", f"is not valid JSON Schema: {str(error).splitlines()[0]}"


def _schema(path: Path, schema: Any, root: Json, parents: tuple[str, ...]) -> Iterator[Finding]:
    if not isinstance(schema, dict):
        return
    yield from _shape(_check_keywords, schema, path, "schema", list(_KEYWORDS["properties"]))
    if "$ref" in schema:
        try:
            definition(root, schema["$ref"])
        except BadReference as error:
            yield (*path, "$ref"), "reference", str(error)
    if isinstance(pattern := schema.get("pattern"), str):
        try:
            Schema({"pattern": pattern})
        except ValueError:
            yield (*path, "pattern"), "schema", "must be a regular expression without lookaround or backreferences"
    for low, high in (("minimum", "maximum"), ("minLength", "maxLength"), ("minItems", "maxItems")):
        if all(isinstance(schema.get(bound), int | float) for bound in (low, high)) and schema[low] > schema[high]:
            yield (*path, low), "schema", f"is above {high}, so nothing would be valid"
    yield from _fields_of(path, schema, parents)
    for (keyword, *name), child in subschemas(schema):
        below = (*parents, str(name[0])) if keyword in ("properties", "$defs", "definitions") else parents
        yield from _schema((*path, keyword, *name), child, root, below)


def _fields_of(path: Path, schema: Json, parents: tuple[str, ...]) -> Iterator[Finding]:
    properties = _part(schema, "properties", dict)
    declares_all = schema.keys().isdisjoint(
        {"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"}
    )
    is_whole = path[-1] in ("payload", "items") or path[-2] == "properties"
    for index, name in enumerate(_part(schema, "required", list) if declares_all and is_whole else ()):
        if str(name) not in properties:
            yield (*path, "required", index), "schema", f"is {name}, which is not under properties"
    for name, child in properties.items():
        rejection = check_content({parents[-1]: {name: _SAMPLES.get(_part(child, "type", str), "")}})
        if rejection and not check_content({parents[-1]: {}}):  # else it is the parent, which has been reported
            reason = rejection.message.partition(" ")[2]
            yield (*path, "properties", name), "privacy", f"{reason}, so every event that has it would be rejected"
    values: list[tuple[Path, Any]] = [
        (("enum", index), value) for index, value in enumerate(_part(schema, "enum", list))
    ]
    for place, value in values + [(("const",), schema.get("const"))] * ("const" in schema):
        if rejection := check_content(value, "it"):
            yield (*path, *place), "privacy", f"would be rejected: {rejection.message}"
        if schema.get("type") in _TYPES and not Schema({"type": schema["type"]}).is_valid(value):
            yield (*path, *place), "schema", f"is not of type {schema['type']}; text needs quotes"
