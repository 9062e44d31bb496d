"""What may be kept of a rejected event's own words."""

import re
from typing import Any

from ackord.contract.content import is_quotable
from ackord.contract.private_values import private_text_kind
from core.catalog.model import EventType

_VERSION = re.compile(r"v?[0-9]{1,4}(\.[0-9]{1,4}){1,3}([-+ .]\(?[a-zA-Z]{0,8}\.?[0-9]{0,4}\)?)?|[0-9]{1,5}")


def type_for_the_record(name: Any, known: dict[str, EventType]) -> str | None:
    return name if (isinstance(name, str) and name in known) or is_quotable(name) else None


def version_for_the_record(version: Any) -> str | None:
    """A rejected event's version is kept only if it can be nothing but a version."""
    plain = isinstance(version, str) and _VERSION.fullmatch(version) and not private_text_kind(version)
    return version if plain else None
