"""Turns a bearer token into a principal, with what the database says about it now."""

import threading

from cachetools import TTLCache

from ackord.contract.codes import RequestCode
from core.database import Database
from core.errors import Refused
from core.identity.issued import IssuedTokens
from core.identity.members import vendor_of
from core.identity.principal import USER, VENDOR_MEMBER, TelemetryPrincipal
from core.identity.tokens import Tokens

# A change of membership takes effect within this time. Refusals are not remembered.
_REMEMBER_SECONDS = 2


class Authenticator:
    def __init__(self, tokens: Tokens, database: Database) -> None:
        self._tokens, self._database = tokens, database
        self._lock = threading.Lock()
        self._vendors: TTLCache[str, str] = TTLCache(20_000, _REMEMBER_SECONDS)
        self._issued = IssuedTokens(database)

    def authenticate(self, token: str, expected_type: str) -> TelemetryPrincipal:
        claims = self._tokens.verify(token)
        if claims.type != expected_type:
            raise Refused(RequestCode.WRONG_ROUTE, f"This route is for {expected_type} tokens, not {claims.type}.")
        if claims.type == USER:
            return TelemetryPrincipal(claims.type, claims.subject)
        if claims.type == VENDOR_MEMBER:
            return TelemetryPrincipal(claims.type, claims.subject, self._vendor_of(claims.subject))
        return self._issued.resolve(claims)

    def _vendor_of(self, member_id: str) -> str:
        with self._lock:
            vendor_id = self._vendors.get(member_id)
        if vendor_id is None:
            if (vendor_id := vendor_of(self._database, member_id)) is None:
                raise Refused(RequestCode.MEMBERSHIP_INACTIVE, "This member belongs to no vendor.")
            with self._lock:
                self._vendors[member_id] = vendor_id
        return vendor_id
