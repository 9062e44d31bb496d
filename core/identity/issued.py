"""Tokens that live inside devices and dashboards, and so are recorded and revoked one by one."""

import math
import secrets
import time
from datetime import timedelta
from typing import Any

from core.database import Database
from core.identity.principal import TelemetryPrincipal
from core.identity.tokens import Claims, Tokens, unauthenticated

_TRUST_SECONDS = 3.5


def issue_revocable(
    database: Database,
    tokens: Tokens,
    principal_type: str,
    subject: str,
    *,
    lifetime: timedelta | None = None,
    organisation: str | None = None,
) -> str:
    token_id = secrets.token_hex(8)
    token = tokens.issue(principal_type, subject, lifetime, token_id)
    database.rows(
        """INSERT INTO analytics_intake.issued_tokens (token_id, principal_type, subject, organisation)
           VALUES (%s, %s, %s, %s)""",
        [token_id, principal_type, subject, organisation],
    )
    return token


class IssuedTokens:
    """Knows within `_TRUST_SECONDS` that a token is revoked. One query keeps a whole fleet's tokens fresh."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # By id: when it was last seen to be good, and its organisation.
        self._good: dict[str | None, tuple[float, str | None]] = {}
        self._in_use: set[str | None] = set()
        self._next_round = 0.0

    def resolve(self, claims: Claims) -> TelemetryPrincipal:
        token_id, now = claims.token_id, time.monotonic()
        age = now - self._good.get(token_id, (-math.inf,))[0]
        self._in_use.add(token_id)
        if age > _TRUST_SECONDS:
            self._check([token_id])
        elif age > _TRUST_SECONDS / 2 and now > self._next_round:
            in_use, self._in_use, self._next_round = self._in_use, set(), now + _TRUST_SECONDS / 4
            self._check(list(in_use))
        if (good := self._good.get(token_id)) is None:
            raise unauthenticated("The token has been revoked.")
        return TelemetryPrincipal(claims.type, claims.subject, organisation=good[1])

    def _check(self, token_ids: list[str | None]) -> None:
        query = """SELECT token_id, organisation FROM analytics_intake.issued_tokens
                   WHERE token_id = ANY(%s::text[]) AND revoked_at IS NULL"""
        now, found = time.monotonic(), dict(self._database.rows(query, [token_ids]))
        for token_id in token_ids:
            if token_id in found:
                self._good[token_id] = now, found[token_id]
            else:
                self._good.pop(token_id, None)


def revoke(database: Database, token_id: str) -> bool:
    query = """UPDATE analytics_intake.issued_tokens SET revoked_at = coalesce(revoked_at, now())
               WHERE token_id = %s RETURNING true"""
    return bool(database.value(query, [token_id]))


def list_issued(database: Database) -> list[tuple[Any, ...]]:
    return database.rows(
        """SELECT token_id, principal_type, subject, organisation, issued_at, revoked_at
           FROM analytics_intake.issued_tokens ORDER BY issued_at"""
    )
