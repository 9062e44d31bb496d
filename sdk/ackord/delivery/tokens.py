import base64
import json
import logging
from collections.abc import Callable

log = logging.getLogger("ackord")

Token = str | Callable[[], str]


class TokenSource:
    """Asks the app for a token at first, and again whenever the server has refused the last one."""

    def __init__(self, token: Token, subject: str | None = None) -> None:
        if not (callable(token) or _is_token(token)):
            raise ValueError("The token must be text, or a function that returns text.")
        self._token, self._subject = token, subject
        self._current: str | None = None

    def get(self) -> str | None:
        if self._current is None:
            try:
                token = self._token() if callable(self._token) else self._token
            except Exception:
                log.exception("The app could not give a token. Events stay queued.")
                return None
            if _is_token(token) and not _is_for_another(token, self._subject):
                self._current = token.strip()
            else:
                log.warning("The app gave no token for the signed-in actor. Events stay queued.")
        return self._current

    def forget(self) -> None:
        self._current = None


def _is_token(token: object) -> bool:
    return isinstance(token, str) and token.isascii() and len(token.split()) == 1


def _is_for_another(token: str, subject: str | None) -> bool:
    """Whichever claim the server reads, a JWT in which none names the subject is someone else's."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return subject is not None and subject not in map(str, claims.values())
    except (AttributeError, IndexError, ValueError):
        return False
