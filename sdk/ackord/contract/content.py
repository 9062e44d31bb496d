"""Finds what no event may hold, at any depth: prohibited content, and values that PostgreSQL cannot store."""

import json
import re
from collections.abc import Iterable
from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.limits import MAX_NESTING
from ackord.contract.private_keys import LOCATION, is_only_a_fact_about, private_key_kind
from ackord.contract.private_values import is_coordinate_pair, is_plain, private_text_kind

# The server's parser puts these where it met something that it cannot represent.
NOT_FINITE = "\0not finite"
TOO_DEEP = "\0too deep"

_UNSTORABLE = {
    NOT_FINITE: "is NaN, infinite or out of range",
    TOO_DEEP: f"is nested more than {MAX_NESTING} deep",
}
_HARMLESS = frozenset({int, float, bool, type(None)})
_BAD_CHARACTER = re.compile("[\0\ud800-\udfff]")
_IDENTIFIER = re.compile(r"(?!.*(?:\d[_.-]?){5})[A-Za-z_][A-Za-z0-9_.-]{0,47}")
# These hold other fields and say nothing of what those mean.
_CONTAINERS = frozenset({"payload", "extra", "context", "parameters"})

_clean_keys: set[tuple[str, str]] = set()
_MAX_CLEAN_KEYS = 8192

Path = tuple[str | int, ...]


def check_content(value: Any, *path: str) -> Rejection | None:
    """Checks the JSON value at `path` of an event. Prohibited content outranks an unstorable value."""
    findings: dict[Code, Rejection] = {}
    _visit(value, path, "", findings)
    return (findings.get(Code.PROHIBITED_CONTENT) or findings[Code.INVALID_EVENT]) if findings else None


def check_written(document: bytes, *path: str) -> Rejection | None:
    """For clients. Reading the JSON back checks what the server will see: tuples as lists, and keys as text."""
    try:
        return check_content(json.loads(document.decode()), *path)
    except RecursionError:
        return check_content(TOO_DEEP, *path)


def is_quotable(name: object) -> bool:
    """Whether a submitted key or type may be repeated in a message: it must not be able to carry data."""
    return isinstance(name, str) and _IDENTIFIER.fullmatch(name) is not None and private_text_kind(name) is None


def field_name(path: Iterable[str | int]) -> str:
    parts = [f"[{part}]" if isinstance(part, int) else f".{part if is_quotable(part) else '*'}" for part in path]
    return "".join(parts[:6]).removeprefix(".") or "the event"


def _visit(value: Any, path: Path, parent: str, findings: dict[Code, Rejection]) -> None:
    if isinstance(value, str):
        _check_text(value, path, findings)
    elif len(path) >= MAX_NESTING and isinstance(value, dict | list):
        _check_text(TOO_DEEP, path, findings)
    elif isinstance(value, dict):
        for key, child in value.items():
            if (key, parent) not in _clean_keys:
                _check_key(key, child, parent, path, findings)
            if not (is_plain(child) if type(child) is str else type(child) in _HARMLESS):
                _visit(child, (*path, key), key, findings)
    elif isinstance(value, list):
        if len(value) == 2 and is_coordinate_pair(value):
            _report(Code.PROHIBITED_CONTENT, path, f"holds {LOCATION}", findings)
        for index, child in enumerate(value):
            if not (is_plain(child) if type(child) is str else type(child) in _HARMLESS):
                _visit(child, (*path, index), parent, findings)


def _check_key(key: str, value: Any, parent: str, path: Path, findings: dict[Code, Rejection]) -> None:
    _check_text(key, (*path, key), findings)
    if kind := private_key_kind(key, "" if parent in _CONTAINERS else parent[-64:]):
        if is_only_a_fact_about(key, value):
            return
        _report(Code.PROHIBITED_CONTENT, (*path, key), f"is a field for {kind}", findings)
    if not findings and len(key) + len(parent) <= 128:
        if len(_clean_keys) >= _MAX_CLEAN_KEYS:
            _clean_keys.clear()
        _clean_keys.add((key, parent))


def _check_text(text: str, path: Path, findings: dict[Code, Rejection]) -> None:
    if kind := private_text_kind(text):
        _report(Code.PROHIBITED_CONTENT, path, f"holds {kind}", findings)
    elif not text.isprintable() and _BAD_CHARACTER.search(text):
        _report(Code.INVALID_EVENT, path, _UNSTORABLE.get(text, "holds a NUL or half a surrogate pair"), findings)


def _report(code: Code, path: Path, problem: str, findings: dict[Code, Rejection]) -> None:
    if code not in findings:
        findings[code] = Rejection(code, f"{field_name(path)} {problem}")
