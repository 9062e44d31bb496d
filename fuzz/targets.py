"""What must hold whatever the input. Any exception that leaves a check is a finding."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple, cast

from marshmallow import ValidationError

from ackord.contract.content import TOO_DEEP
from ackord.delivery.clock import Clock, CorrectedClock
from ackord.delivery.http import Response
from ackord.delivery.sender import Link
from ackord.drone.messages import read_ack
from ackord.game.documents import Filters
from ackord.game.sender import CallSender
from ackord.mobile.uploader import Uploader
from core.catalog.compatibility import breaking_changes
from core.catalog.lint import lint
from core.catalog.model import Catalog
from core.drone import plain_frames
from core.drone import rules as drone_rules
from core.errors import Refused
from core.game import rules as game_rules
from core.game.protocol import GAME, players_in, read_calls
from core.intake.model import Ingestion, Protocol, Stored, Verdict, new_ingestion
from core.mobile import precedent
from core.mobile import rules as mobile_rules
from core.mobile.batch import read_batch
from core.mobile.protocol import MOBILE
from core.operations.feed import PageRequest, position_after
from core.wire import NotJson, parse, parse_message, split_list
from fuzz import seeds
from fuzz.reference import expected
from fuzz.seeds import JSON_WORDS
from fuzz.storable import assert_row_is_storable, assert_storable

_CATALOG = Catalog.built_in()
_USER, _PLAYER = new_ingestion("mobile", "consumer-app", "user"), new_ingestion("game", seeds.GAME, "player")
_USER["actor_id"], _USER["received_at"] = seeds.USER, datetime.fromisoformat(seeds.NOW)
_SIBLING = rb'{"NaN [":["\\","\"Infinity","\\ud800","\ud83c\udfae",%s,1.5e3]}' % (b"9" * 400)
_UNUSED = cast(Any, None)


def wire(data: bytes) -> None:
    with suppress(NotJson):
        parse_message(data)
    try:
        value = expected(data)
    except RecursionError:
        value = TOO_DEEP
    except ValueError:
        with suppress(NotJson):
            pieces, _ = split_list(data)
            assert rb"\u0000too deep" in b"".join(pieces), "only what is cut off may go unchecked"
        return
    if value is not TOO_DEEP and b"\xed" not in data:  # a message's raw surrogate is three bad bytes, not one
        assert parse_message(data) == value
    with suppress(*[NotJson] * (value is TOO_DEEP)):
        pieces, _ = split_list(b"[%s,%s,%s]" % (_SIBLING, data.removeprefix(b"\xef\xbb\xbf"), _SIBLING))
        assert pieces[0] == _SIBLING
        assert value is TOO_DEEP or (parse(pieces[1]), pieces[2:]) == (value, [_SIBLING])


def mobile(data: bytes) -> None:
    with suppress(Refused):
        read_batch(data)
    try:
        events = read_batch(seeds.BATCH % b",".join([seeds.EVENT, data])).events
    except Refused:
        return
    if _is_one_value(data):
        assert events[0] == seeds.EVENT
    verdicts = [mobile_rules.judge(_USER, event, _CATALOG) for event in events]
    assert [precedent.judge(_USER, event, _CATALOG) for event in events] == verdicts
    _check_verdicts(MOBILE, _USER, verdicts[1:])


def game(data: bytes) -> None:
    try:
        calls = read_calls(b"[%s,%s]" % (seeds.CALL, data))
    except Refused:
        return
    assert calls.items[0] == seeds.CALL
    "".join(players_in(calls)).encode()
    _check_verdicts(GAME, _PLAYER, [game_rules.judge(_PLAYER, call, _CATALOG) for call in calls.items[1:]])


def _is_one_value(data: bytes) -> bool:
    """Anything else could close the list of events, and open another."""
    with suppress(NotJson):
        return bool(split_list(data))
    return False


def _check_verdicts(protocol: Protocol, ingestion: Ingestion, verdicts: list[Verdict]) -> None:
    for verdict in verdicts:
        assert (verdict.row is None) != (verdict.rejection is None)
        assert_storable([verdict.actor_id, verdict.event_type, verdict.session_id, verdict.app_version])
        if verdict.row:
            assert_row_is_storable(protocol.columns, verdict.row)
        if verdict.rejection:
            assert_storable(verdict.rejection.message)
    answer = protocol.answer(ingestion, verdicts, [verdict.rejection or Stored.NEW for verdict in verdicts])
    json.loads(answer or "[]")


def drone(data: bytes) -> None:
    message = drone_rules.judge(item := uuid.UUID(seeds.ID).bytes + data)
    assert plain_frames.judge(item) == message
    match message:
        case drone_rules.Frame(row=row, reason=reason):
            assert (row is None) != (reason is None)
            assert_storable(reason)
            if row:
                assert_row_is_storable(drone_rules.COLUMNS, row)
        case drone_rules.Gap(start=start, end=end, reason=reason):
            assert start <= end
            assert_row_is_storable({"start": "int8", "end": "int8", "reason": "text"}, (start, end, reason))
        case drone_rules.Status(report=kept) | drone_rules.Unattributed(reason=kept):
            assert_storable(kept)


def cursor(data: bytes) -> None:
    text = data.decode(errors="replace")
    with suppress(ValidationError):
        PageRequest().load({"limit": text})
    with suppress(ValidationError):
        position, id_, sequence = position_after(PageRequest().load({"cursor": text})["cursor"])
        assert text.isascii()
        assert position < 2**63
        assert position_after(f"{position}_{id_.hex}_{sequence}") == (position, id_, sequence)


def catalog(data: bytes) -> None:
    if not lint(text := data.decode(errors="replace")):
        assert_storable(text)
        parsed = Catalog.parse(text)
        assert not breaking_changes(parsed, parsed)
        for kind in parsed.types.values():
            kind.payload.flaws({"x": None, "y": 2, "z": ["b"], "w": 1})


def answers(data: bytes) -> None:
    response = Response(200, {"Retry-After": data.decode("latin-1")}, data)
    response.error()
    assert response.retry_after() >= 0
    Filters.from_config(response.json())
    link, clock = Link(*[_UNUSED] * 4), CorrectedClock(Clock())
    uploader = Uploader(link, clock, "consumer-app", ("user", seeds.USER), _UNUSED)
    for sender in (uploader, CallSender(link, seeds.GAME, _UNUSED, 2)):
        sender.observe(response)
        verdicts = sender.verdicts([b"{}", b"{}"], response)
        assert verdicts is None or len(verdicts) == 2
    if ack := read_ack(data):
        assert 0 <= ack[1] < 2**63


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]
    words: list[bytes] = JSON_WORDS


TARGETS = {
    "wire": Target(wire, [_SIBLING, b'[1,"a",{"b":[2,3]}]', b"0"]),
    "mobile": Target(mobile, [seeds.EVENT, seeds.BATCH % b"{}"]),
    "game": Target(game, [seeds.CALL]),
    "drone": Target(drone, seeds.DRONE_MESSAGES),
    "cursor": Target(cursor, seeds.CURSORS, [b"9", b"_", b"\n", "\N{ARABIC-INDIC DIGIT ONE}".encode()]),
    "catalog": Target(catalog, [seeds.CATALOG], seeds.YAML_WORDS),
    "answers": Target(answers, seeds.ANSWERS),
}
