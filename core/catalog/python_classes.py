"""Writes a catalog's event types as Python classes, for the SDKs to take and for mypy to check."""

import json
import keyword
import re
from typing import Any

from core.catalog.model import Catalog, EventType
from core.schemas import Json

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_IMPORTS = {
    "collections.abc": ["Mapping", "Sequence"],
    "dataclasses": ["dataclass", "field"],
    "typing": ["Any", "Literal", "NotRequired", "TypedDict"],
    "ackord.typed": ["GameEvent", "MobileEvent"],
}
# A field must not hide a name that a later annotation of its class needs.
_RESERVED = {"TYPE", "NEEDS_CONSENT", "NUMBER", "CATEGORIES", "self", *_SCALARS.values()}.union(*_IMPORTS.values())


def class_name(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in re.split(r"[^A-Za-z0-9]+", name))


def python_classes(catalog: Catalog) -> str:
    writer = _Writer({class_name(name) for name in catalog.types})
    for kind in catalog.types.values():
        writer.add_event(kind)
    body = "\n\n\n".join(writer.definitions)
    imports = [
        "\n" * module.startswith("ackord") + f"from {module} import {', '.join(used)}"
        for module, names in _IMPORTS.items()
        if (used := [name for name in names if re.search(rf"(?<![\w\"]){name}[\[(\],)\n ]", f"{body}\n")])
    ]
    head = '"""Typed events. `ackord catalog classes` wrote this file: change the catalog, and not this."""'
    return "\n".join([head, "", *imports, "", "", body, ""])


class _Writer:
    def __init__(self, taken: set[str]) -> None:
        self.definitions: list[str] = []
        self._taken = taken | _RESERVED

    def add_event(self, kind: EventType) -> None:
        name, schema = class_name(kind.name), kind.payload.document
        name += "Event" * (name in _RESERVED or keyword.iskeyword(name))
        if kind.number is None:
            base, constants = "MobileEvent", [f"TYPE = {_literal(kind.name)}", f"NEEDS_CONSENT = {kind.needs_consent}"]
        else:
            categories = ", ".join(map(_literal, kind.categories)) + "," * (len(kind.categories) == 1)
            base, constants = "GameEvent", [f"NUMBER = {kind.number}", f"CATEGORIES = ({categories})"]
        attributes: set[str] = set()
        fields = [
            self._field(name, key, child, key in schema.get("required", ()), attributes)
            for key, child in schema.get("properties", {}).items()
        ]
        docstring = [f'""{_literal(" ".join(kind.description.split()))}""'] if kind.description.strip() else []
        blocks = ["\n".join(f"    {line}" for line in block) for block in (docstring, constants, fields) if block]
        self.definitions.append(f"@dataclass(frozen=True, kw_only=True)\nclass {name}({base}):\n" + "\n\n".join(blocks))

    def _field(self, owner: str, key: str, schema: Any, required: bool, attributes: set[str]) -> str:
        attribute = re.sub(r"^(?=\d|$)|^__+", "f_", re.sub(r"\W", "_", key, flags=re.ASCII))
        while keyword.iskeyword(attribute) or attribute in _RESERVED or attribute in attributes:
            attribute += "_"
        attributes.add(attribute)
        annotation = self._type(owner + class_name(key), schema)
        annotation += "" if required or annotation.endswith("None") else " | None"
        if attribute == key:
            return f"{attribute}: {annotation}" + ("" if required else " = None")
        default = "" if required else "default=None, "
        return f'{attribute}: {annotation} = field({default}metadata={{"name": {_literal(key)}}})'

    def _type(self, name: str, schema: Any) -> str:
        if not isinstance(schema, dict):
            return "Any"
        if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            if all(value is None or isinstance(value, str | int) for value in values):
                return f"Literal[{', '.join(map(_literal, values))}]"
            return "Any"
        types = schema.get("type", "object" if "properties" in schema else [])
        options = [self._option(name, schema, each) for each in ([types] if isinstance(types, str) else types)]
        return " | ".join(sorted(options, key=lambda option: option == "None")) or "Any"

    def _option(self, name: str, schema: Json, json_type: str) -> str:
        if json_type == "array":
            return f"Sequence[{self._type(name + 'Item', schema.get('items'))}]"
        if json_type != "object":
            return _SCALARS[json_type]
        if schema.get("additionalProperties") is not False:
            values = None if schema.get("properties") else schema.get("additionalProperties")
            return f"Mapping[str, {self._type(name + 'Value', values)}]"
        while name in self._taken:
            name += "Fields"
        self._taken.add(name)
        members = []
        for key, child in schema.get("properties", {}).items():
            annotation = self._type(name + class_name(key), child)
            required = key in schema.get("required", ())
            members.append(f"{_literal(key)}: {annotation if required else f'NotRequired[{annotation}]'}")
        self.definitions.append(f'{name} = TypedDict("{name}", {{{", ".join(members)}}})')
        return name


def _literal(value: object) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)
