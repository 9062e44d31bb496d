"""A catalog, ready to judge by."""

from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Self

from core.catalog.payload_schema import prepared
from core.catalog.source import Source
from core.schemas import Schema

BUILT_IN_VERSION = 0


@dataclass(frozen=True)
class EventType:
    name: str
    applications: frozenset[str]
    needs_consent: bool
    requires: tuple[str, ...]
    payload: Schema
    number: int | None
    categories: tuple[str, ...]
    description: str


@dataclass(frozen=True)
class Catalog:
    version: int
    source: str
    principals: dict[str, str]
    types: dict[str, EventType]

    @classmethod
    def parse(cls, source: str, version: int = BUILT_IN_VERSION) -> Self:
        document = Source(source).document
        principals = {name: application["principal"] for name, application in document["applications"].items()}
        types = {
            name: EventType(
                name=name,
                applications=frozenset(entry["applications"]),
                needs_consent=entry.get("needs_consent", any(principals[a] == "user" for a in entry["applications"])),
                requires=tuple(entry.get("requires", ())),
                payload=Schema(prepared(entry.get("payload", {}))),
                number=int(entry["number"]) if "number" in entry else None,
                categories=tuple(entry.get("categories", ())),
                description=entry.get("description", ""),
            )
            for name, entry in document["events"].items()
        }
        return cls(version, source, principals, types)

    @classmethod
    def built_in(cls) -> Self:
        return cls.parse(files("core.catalog").joinpath("tranche1.yaml").read_text("utf-8"))

    @cached_property
    def numbered(self) -> dict[tuple[str, int], EventType]:
        """Game types, by application and number."""
        return {
            (application, kind.number): kind
            for kind in self.types.values()
            if kind.number is not None
            for application in kind.applications
        }
