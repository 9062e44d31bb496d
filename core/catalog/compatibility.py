"""Finds the changes that would reject an event that is valid today. What it cannot prove harmless, it reports."""

from collections.abc import Iterator
from typing import Any

from jsonschema_rs import canonicalize
from jsonschema_rs.canonical import Containment

from core.catalog.model import Catalog, EventType
from core.catalog.payload_schema import ANNOTATIONS
from core.schemas import Json


def breaking_changes(old: Catalog, new: Catalog) -> list[str]:
    changes = [
        f"{name}: the application is {'for another principal' if name in new.principals else 'removed'}"
        for name, principal in old.principals.items()
        if new.principals.get(name) != principal
    ]
    for name, before in old.types.items():
        # Games send the number, so their types may be renamed.
        for application in sorted(before.applications & new.principals.keys()):
            after = new.types.get(name) if before.number is None else new.numbered.get((application, before.number))
            changes += [f"{name}: {change}" for change in _type_changes(before, after, application)]
    return list(dict.fromkeys(changes))


def _type_changes(before: EventType, after: EventType | None, application: str) -> Iterator[str]:
    if after is None or application not in after.applications:
        yield f"{application} may no longer send it" + ("" if before.number is None else f" as {before.number}")
        return
    if after.needs_consent and not before.needs_consent:
        yield "it now needs consent"
    yield from (f"it now requires {name}" for name in after.requires if name not in before.requires)
    yield from _narrowings(before.payload.document, after.payload.document, "payload")


def _narrowings(old: Any, new: Any, place: str) -> list[str]:
    """The library gives the proof. Without one, this looks for the innermost place to blame."""
    if repr(old) == repr(new) or _covers(new, old):  # by repr, since True == 1
        return []
    if new is False:
        return [f"{place} is no longer allowed"]
    old, new = (schema if isinstance(schema, dict) else {} for schema in (old, new))
    found = [
        f"{place}.{name} is now required" for name in new.get("required", ()) if name not in old.get("required", ())
    ]
    for name in old.get("properties", {}) | new.get("properties", {}):
        found += _narrowings(_field(old, name), _field(new, name), f"{place}.{name}")
    found += _narrowings(old.get("items", True), new.get("items", True), f"{place}[]")
    keywords = sorted(name for name in (old | new).keys() - ANNOTATIONS if repr(old.get(name)) != repr(new.get(name)))
    return found or [f"{place} may take less than before, by its {' and '.join(keywords)}"]


def _covers(wide: Any, narrow: Any) -> bool:
    wide, narrow = (canonicalize(schema, offline=True, validate_formats=True) for schema in (wide, narrow))
    return bool(wide.covers(narrow) == Containment.YES)


def _field(schema: Json, name: str) -> Any:
    others = schema.get("additionalProperties", schema.get("unevaluatedProperties", True))
    return schema.get("properties", {}).get(name, others)
