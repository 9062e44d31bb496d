"""The public keys of the deployment's identity provider."""

import threading

import jwt
from cachetools import TTLCache

from core.errors import Unavailable

_TIMEOUT_SECONDS = 3
_OUTAGE = "The identity provider's keys are not available."


class ProviderKeys:
    def __init__(self, url: str) -> None:
        self._client = jwt.PyJWKClient(url, timeout=_TIMEOUT_SECONDS, cooldown_duration=2)
        # The client keeps the key set, and would search it anew for each token.
        self._recent: TTLCache[str, jwt.PyJWK] = TTLCache(64, ttl=5)
        self._fetching = threading.Lock()

    def key(self, key_id: str) -> jwt.PyJWK:
        """One caller at a time may fetch, or each request that is under way when the keys expire would."""
        if key := self._recent.get(key_id):
            return key
        if not self._fetching.acquire(timeout=_TIMEOUT_SECONDS):
            raise Unavailable(_OUTAGE)
        try:
            key = self._recent[key_id] = self._find(key_id)
        finally:
            self._fetching.release()
        return key

    def _find(self, key_id: str) -> jwt.PyJWK:
        # An outage must not look like a bad token, or every device would sign its user out.
        try:
            self._client.get_signing_keys()
        except (jwt.PyJWTError, ValueError, OSError) as error:
            raise Unavailable(_OUTAGE) from error
        try:
            return self._client.get_signing_key(key_id)
        except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, ValueError, OSError) as error:
            raise Unavailable(_OUTAGE) from error
