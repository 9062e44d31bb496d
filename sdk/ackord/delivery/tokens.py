import logging
from collections.abc import Callable

log = logging.getLogger("ackord")

Token = str | Callable[[], str]


class TokenSource:
    """Asks the app for a token at first, and again whenever the server has refused the last one."""

    def __init__(self, token: Token) -> None:
        if not (callable(token) or _is_token(token)):
            raise ValueError("The token must be text, or a function that returns text.")
        self._token = token
        self._current: str | None = None

    def get(self) -> str | None:
        if self._current is None:
            try:
                token = self._token() if callable(self._token) else self._token
            except Exception:
                log.exception("The app could not give a token. Events stay queued.")
                return None
            self._current = token.strip() if _is_token(token) else None
        return self._current

    def forget(self) -> None:
        self._current = None


def _is_token(token: object) -> bool:
    return isinstance(token, str) and token.isascii() and len(token.split()) == 1
