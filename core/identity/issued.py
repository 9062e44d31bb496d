"""Tokens that live inside devices and dashboards, and so are recorded and revoked one by one."""

import secrets
from datetime import timedelta
from typing import Any

from core.database import Database
from core.identity.principal import TelemetryPrincipal
from core.identity.tokens import Claims, Tokens, unauthenticated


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


def resolve_issued(database: Database, claims: Claims) -> TelemetryPrincipal:
    rows = database.rows(
        "SELECT organisation FROM analytics_intake.issued_tokens WHERE token_id = %s AND revoked_at IS NULL",
        [claims.token_id],
    )
    if not rows:
        raise unauthenticated("The token has been revoked.")
    return TelemetryPrincipal(claims.type, claims.subject, organisation=rows[0][0])


def revoke(database: Database, token_id: str) -> bool:
    query = """UPDATE analytics_intake.issued_tokens SET revoked_at = coalesce(revoked_at, now())
               WHERE token_id = %s RETURNING true"""
    return bool(database.value(query, [token_id]))


def list_issued(database: Database) -> list[tuple[Any, ...]]:
    return database.rows(
        """SELECT token_id, principal_type, subject, organisation, issued_at, revoked_at
           FROM analytics_intake.issued_tokens ORDER BY issued_at"""
    )
