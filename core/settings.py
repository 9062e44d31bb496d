"""Every setting, declared once. The environment wins over `$ACKORD_HOME/env`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, Self, TypeVar, overload
from urllib.parse import urlsplit

import limits
import psycopg
from environs import FileAwareEnv
from marshmallow import ValidationError, fields, validate
from psycopg.conninfo import conninfo_to_dict
from redis.connection import parse_url

from core.errors import BadSetting
from core.keys import Keyring

T = TypeVar("T")


class Setting(Generic[T]):
    """Parsed on first use. A default of None makes it required; an empty value counts as unset."""

    def __init__(self, name: str, parse: Callable[[str], T], default: str | None, purpose: str) -> None:
        self.name, self.parse, self.default, self.purpose = name, parse, default, purpose

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.attribute = attribute

    @overload
    def __get__(self, settings: None, owner: type) -> Self: ...
    @overload
    def __get__(self, settings: "Settings", owner: type) -> T: ...
    def __get__(self, settings: "Settings | None", owner: type) -> "Self | T":
        if settings is None:
            return self
        text = settings.text(self.name) or self.default
        if text is None:
            raise BadSetting(f"{self.name} is not set. {self.purpose} (`ackord dev` sets it for a local stack.)")
        try:
            value = self.parse(text)
        except ValidationError as error:
            raise BadSetting(f"{self.name} is wrong: {' '.join(map(str, error.messages))}") from None
        except ValueError as error:
            raise BadSetting(f"{self.name} is wrong: {error}") from None
        vars(settings)[self.attribute] = value
        return value


def whole(least: int, most: int | None = None) -> Callable[[str], int]:
    return fields.Integer(validate=validate.Range(least, most)).deserialize


def seconds(most: float) -> Callable[[str], float]:
    return fields.Float(validate=validate.Range(0.1, most)).deserialize


def one_of(*choices: str) -> Callable[[str], str]:
    return fields.String(validate=validate.OneOf(choices)).deserialize


def url(*schemes: str, check: Callable[[str], object] = str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        # The message must not quote the URL: it holds a password.
        try:
            if urlsplit(text).scheme in schemes:
                check(text)
                return text
        except (ValueError, psycopg.Error):
            pass
        raise ValueError(
            f"must be a well-formed URL that starts with {' or '.join(f'{scheme}://' for scheme in schemes)}"
        )

    return parse


def optional(parse: Callable[[str], T]) -> Callable[[str], T | None]:
    return lambda text: parse(text) if text else None


def home_folder() -> Path:
    return Path(os.environ.get("ACKORD_HOME") or ".ackord").expanduser().absolute()


class Settings:
    database_url = Setting(
        "DATABASE_URL", url("postgresql", "postgres", check=conninfo_to_dict), None, "It says where PostgreSQL is."
    )
    redis_url = Setting("REDIS_URL", url("redis", "rediss", "unix", check=parse_url), None, "It says where Redis is.")
    token_keys = Setting("ACKORD_TOKEN_KEYS", Keyring.parse, None, "These keys sign the built-in issuer's tokens.")
    queue_keys = Setting("ACKORD_QUEUE_KEYS", Keyring.parse, None, "These keys seal events while they are in Redis.")
    hash_keys = Setting("ACKORD_HASH_KEYS", Keyring.parse, None, "These keys hash ids that outlive their events.")

    web_url = Setting(
        "ACKORD_URL", url("http", "https"), "http://127.0.0.1:8000", "Where commands reach the web process."
    )
    host = Setting("ACKORD_HOST", str, "0.0.0.0", "The address that the web process listens on.")
    port = Setting("PORT", whole(1, 65535), "8000", "The port that the web process listens on.")
    web_processes = Setting("WEB_CONCURRENCY", whole(1), "1", "How many processes one `web` forks.")
    worker_threads = Setting("ACKORD_WORKER_THREADS", whole(1, 64), "1", "Transactions that one worker runs at once.")

    reply_timeout = Setting("ACKORD_REPLY_TIMEOUT", seconds(25), "8", "Seconds to wait for a commit before a 503.")
    body_timeout = Setting("ACKORD_BODY_TIMEOUT", seconds(600), "30", "Seconds that a client has to send its body.")
    max_backlog = Setting("ACKORD_MAX_BACKLOG", whole(1), "2000", "Batches that may wait in Redis before a 503.")
    rate_limit = Setting("ACKORD_RATE_LIMIT", limits.parse, "1200/minute", "Requests for each principal, or player.")

    jwks_url = Setting("ACKORD_JWKS_URL", optional(url("https", "http")), "", "Your identity provider's public keys.")
    jwt_issuer = Setting("ACKORD_JWT_ISSUER", str, "", "The `iss` of its tokens. Required with a JWKS URL.")
    jwt_audience = Setting("ACKORD_JWT_AUDIENCE", str, "", "The `aud` of its tokens. Required with a JWKS URL.")
    subject_claim = Setting("ACKORD_JWT_SUBJECT_CLAIM", str, "sub", "The claim that holds an opaque id.")
    type_claim = Setting(
        "ACKORD_JWT_TYPE_CLAIM", str, "principal_type", "The claim that says `vendor_member`; without it, `user`."
    )

    mqtt_url = Setting(
        "ACKORD_MQTT_URL",
        optional(url("mqtts", check=lambda text: urlsplit(text).port)),
        "",
        "Where Mosquitto is. Without it, no bridge runs.",
    )
    mqtt_credentials = Setting(
        "ACKORD_MQTT_CREDENTIALS", str, "", "The `bridge.pem` that `ackord broker config` wrote."
    )
    authority = Setting(
        "ACKORD_CA", str, "", "What `ackord broker ca` printed. Only commands that issue or revoke need it."
    )
    stall_seconds = Setting(
        "ACKORD_STALL_SECONDS", seconds(86400), "60", "How long a flight may wait for a frame unflagged."
    )

    log_format = Setting("ACKORD_LOG_FORMAT", one_of("json", "text"), "json", "`json` or `text`.")
    log_level = Setting("ACKORD_LOG_LEVEL", one_of("debug", "info", "warning"), "info", "`debug`, `info` or `warning`.")

    def __init__(self, home: Path | None = None) -> None:
        self.home = home or home_folder()
        self._env = FileAwareEnv()
        self._env.read_env(self.home / "env", recurse=False)

    def text(self, name: str) -> str:
        """The value of a variable, or the content of the file that `NAME_FILE` names."""
        try:
            return self._env.str(name, "").strip()
        except (OSError, ValueError):
            raise BadSetting(f"{name}_FILE is wrong: it must name a text file that can be read.") from None

    @classmethod
    def declared(cls) -> list[Setting[Any]]:
        return [setting for setting in vars(cls).values() if isinstance(setting, Setting)]

    def check(self) -> None:
        """Raises one error that names every missing or bad setting."""
        problems = []
        for setting in self.declared():
            try:
                getattr(self, setting.attribute)
            except BadSetting as error:
                problems.append(str(error))
        for given, needed in _NEEDS:
            if vars(self).get(given.attribute) and vars(self).get(needed.attribute) == "":
                problems.append(f"{needed.name} is not set, and {given.name} needs it.")
        if problems:
            raise BadSetting("\n".join(problems))


_NEEDS: list[tuple[Setting[Any], Setting[Any]]] = [
    (Settings.jwks_url, Settings.jwt_issuer),
    (Settings.jwks_url, Settings.jwt_audience),
    (Settings.mqtt_url, Settings.mqtt_credentials),
]
