"""Issues and verifies JWTs: our own, and those of the deployment's identity provider."""

import math
import threading
import time
from datetime import timedelta
from typing import Any, NamedTuple

import jwt
from cachetools import TLRUCache

from ackord.contract.codes import RequestCode
from core.errors import Refused
from core.identity.principal import USER, VENDOR_MEMBER, opaque_id_problem
from core.identity.provider import ProviderKeys
from core.settings import Settings

_ISSUER = "ackord"
_PROVIDER_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_ISSUE_TIME_LEEWAY = 60
_REMEMBER_SECONDS = 60


class Claims(NamedTuple):
    type: str
    subject: str
    expires_at: float
    token_id: str | None = None


def unauthenticated(message: str) -> Refused:
    return Refused(RequestCode.UNAUTHENTICATED, message)


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._provider = ProviderKeys(settings.jwks_url) if settings.jwks_url else None
        self._lock = threading.Lock()
        self._verified: TLRUCache[str, Claims] = TLRUCache(
            20_000, lambda _, claims, now: min(claims.expires_at, now + _REMEMBER_SECONDS), timer=time.time
        )

    def issue(self, principal_type: str, subject: str, lifetime: timedelta | None, token_id: str | None = None) -> str:
        ring = self._settings.token_keys
        claims: dict[str, Any] = {"iss": _ISSUER, "sub": subject, "principal_type": principal_type}
        if lifetime is not None:
            claims["exp"] = int(time.time() + lifetime.total_seconds())
        if token_id is not None:
            claims["jti"] = token_id
        return jwt.encode(claims, ring.keys[ring.current_id], "HS256", {"kid": ring.current_id})

    def verify(self, token: str) -> Claims:
        with self._lock:
            claims = self._verified.get(token)
        if claims is None:
            claims = self._verify(token)
            with self._lock:
                self._verified[token] = claims
        return claims

    def _verify(self, token: str) -> Claims:
        try:
            header = jwt.get_unverified_header(token)
            ours = header.get("alg") == "HS256"
            claims = self._built_in(token, header.get("kid")) if ours else self._from_provider(token, header)
        except jwt.ExpiredSignatureError:
            raise unauthenticated("The token has expired.") from None
        except (jwt.InvalidIssuerError, jwt.InvalidAudienceError):
            raise unauthenticated("The token is from another issuer, or for another audience.") from None
        except (jwt.PyJWTError, UnicodeError):
            raise unauthenticated("The token is not valid.") from None
        if claims.expires_at <= time.time():
            raise unauthenticated("The token has expired.")
        if problem := opaque_id_problem(claims.subject):
            raise unauthenticated(
                f"The token's subject {problem}. Choose an opaque claim with {Settings.subject_claim.name}."
            )
        return claims

    def _built_in(self, token: str, key_id: str | None) -> Claims:
        key = self._settings.token_keys.keys.get(key_id or "")
        if key is None:
            raise jwt.InvalidKeyError
        claims = jwt.decode(token, key, ["HS256"], issuer=_ISSUER, options={"require": ["sub", "principal_type"]})
        return Claims(claims["principal_type"], claims["sub"], claims.get("exp", math.inf), claims.get("jti"))

    def _from_provider(self, token: str, header: dict[str, Any]) -> Claims:
        if self._provider is None or header.get("alg") not in _PROVIDER_ALGORITHMS:
            raise jwt.InvalidAlgorithmError
        settings = self._settings
        key = self._provider.key(header.get("kid", ""))
        claims = jwt.decode(
            token,
            key,
            _PROVIDER_ALGORITHMS,
            issuer=settings.jwt_issuer,
            audience=settings.jwt_audience,
            leeway=_ISSUE_TIME_LEEWAY,
            options={"require": ["exp"], "verify_sub": False},
        )
        principal_type = claims.get(settings.type_claim, USER)
        if principal_type not in (USER, VENDOR_MEMBER):
            raise unauthenticated(f"The token's {settings.type_claim} claim must be {USER} or {VENDOR_MEMBER}.")
        subject: Any = claims.get(settings.subject_claim)
        return Claims(principal_type, str(subject) if type(subject) is int else subject, float(claims["exp"]))
