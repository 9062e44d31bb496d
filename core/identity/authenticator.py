"""Turns a bearer token into a principal, with what the database says about it now."""

import threading

from cachetools import TTLCache

from ackord.contract.codes import RequestCode
from core.database import Database
from core.errors import Refused
from core.identity.issued import resolve_issued
from core.identity.members import vendor_of
from core.identity.principal import USER, VENDOR_MEMBER, TelemetryPrincipal
from core.identity.tokens import Claims, Tokens

# A change in the database takes effect within this time. Refusals are not remembered.
_REMEMBER_SECONDS = 2


class Authenticator:
    def __init__(self, tokens: Tokens, database: Database) -> None:
        self._tokens, self._database = tokens, database
        self._lock = threading.Lock()
        self._resolved: TTLCache[Claims, TelemetryPrincipal] = TTLCache(20_000, _REMEMBER_SECONDS)

    def authenticate(self, token: str, expected_type: str) -> TelemetryPrincipal:
        claims = self._tokens.verify(token)
        if claims.type != expected_type:
            raise Refused(RequestCode.WRONG_ROUTE, f"This route is for {expected_type} tokens, not {claims.type}.")
        if claims.type == USER:
            return TelemetryPrincipal(claims.type, claims.subject)
        with self._lock:
            principal = self._resolved.get(claims)
        if principal is None:
            principal = self._resolve(claims)
            with self._lock:
                self._resolved[claims] = principal
        return principal

    def _resolve(self, claims: Claims) -> TelemetryPrincipal:
        if claims.type != VENDOR_MEMBER:
            return resolve_issued(self._database, claims)
        vendor_id = vendor_of(self._database, claims.subject)
        if vendor_id is None:
            raise Refused(RequestCode.MEMBERSHIP_INACTIVE, "This member belongs to no vendor.")
        return TelemetryPrincipal(claims.type, claims.subject, vendor_id)
