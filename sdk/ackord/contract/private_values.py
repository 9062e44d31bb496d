"""Recognises personal data and credentials in text. Every pattern runs in linear time."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from ackord.contract.private_keys import CREDENTIAL, LOCATION, fold, private_key_kind
from ackord.contract.private_phones import has_phone_number

EMAIL = "an email address"
PHONE = "a phone number"

# Most values stop at one of these. The first is too short for a token, and has too few digits for a number or a place.
_PLAIN_LENGTH = 20
_PLAIN = re.compile(r"[A-Za-z_ ./-]*+(?:[0-9]{0,7}+[A-Za-z_ ./-]*+|(?:[0-9][A-Za-z_ ./-]*+){2,7})")
_UUID_OR_TIME = re.compile(
    r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{4}-[0-9a-fA-F]{12}"
    r"|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?",
    re.ASCII,
)

# `icon@2x.png` and `bg@hdpi.webp` are images, and `pkg@1.2.3-beta.rc` is a version.
_EMAIL = re.compile(
    r"@(?<=[\w+\"'-]@)(?![\d.]{1,4}x[._-]|\d{1,3}\.\d)(?:[\w-]{1,63}+\.){1,8}+"
    r"(?!(?:png|jpe?g|webp|gif|svg|json|atlas|ktx|astc|xml|fbx|anim|prefab|ogg|wav|mp[34]|js|css|service)\b)"
    r"[^\W\d_]{2}"
    r"|@(?<=\w@)(?:[\w-]{1,63}+\.){1,4}(?:com|org|net|edu)\b"
)
# How each starts, and what follows. None fits in fewer than `_PLAIN_LENGTH` characters, unless it has `=`.
_TOKENS = {
    "eyJ": r"[\w-]{14,512}+\.[\w-]{2}",  # JWT
    **dict.fromkeys(("sk_", "rk_"), r"(?:live|test)_[A-Za-z0-9]{12}"),
    "sk-": r"(?:(?:proj-|ant-)[\w-]{16}|[A-Za-z0-9]{20})",
    "rzp_": r"(?:live|test)_\w{14}",
    **dict.fromkeys(("whsec_", "github_pat_"), r"\w{20}"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}"),
    "AIza": r"[\w-]{30}",
    **dict.fromkeys(("ya29.", "glpat-"), r"[\w-]{20}"),
    "SG.": r"[\w-]{16,32}\.[\w-]{16}",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20}"),
    "xox": r"[abeprs]-[\w-]{15}",
    **dict.fromkeys(("hf_", "npm_"), r"[A-Za-z0-9]{30}"),
    **dict.fromkeys(("Bearer ", "bearer "), r"(?=[A-Za-z]{0,64}[\d=._+/-])[\w.~+/=-]{14}"),
    **dict.fromkeys(("Basic ", "Token "), r"(?=[A-Za-z]{0,64}[\d=])(?=\S{14}|\S{0,13}=)[A-Za-z0-9+/=]{12}"),
    "PRIVATE KEY-----": r"(?<=.{20})",
}
# A token starts a word. With that test after its first letter, `re` skips quickly to the letters that can start one.
_TOKEN = re.compile(
    "|".join(f"{start[0]}(?<![A-Za-z0-9].){re.escape(start[1:])}{rest}" for start, rest in _TOKENS.items())
)
# In a long text, a plain search for a start's last character and then for the start is many times faster still.
_LONG_TEXT = 100
_PASSWORD_IN_URL = re.compile(r"://[^\s/:@]{0,64}+:[^\s/@]{1,128}+@")
# Found many times faster than a pair, which always has it.
_TWO_FRACTIONS = re.compile(r"\.\d{3,}+[^.]{1,10}+\.\d{3}")
_DECIMAL_PAIR = re.compile(
    r"(?<![\d.])(\d{1,3}\.\d{3,}+)°?\ ?[NS]?(?:\ ?[,;]\ ?|\ )[-+EW]?(\d{1,3}\.\d{3,}+)"
    r"(?!\.\d|\ ?(?:ms|px|fps)\b)"
)
_DEGREES_AND_MINUTES = re.compile(r"\d°\ ?\d{1,2}(?:\.\d{1,8})?'[\d.\"' ]{0,12}[NS]")
# Query strings, and JSON that travels as text.
_EMBEDDED_KEY = re.compile(r"(?<![\w-])([\w-]{1,64}+)(\\?[\"']\s?:|[=:])\ ?(?=([^\s&]{1,12}))")
_LONG_NUMBER = re.compile(r"[-+]?\d{1,9}\.\d{2}|\+?\d{7}")
_LOOKALIKES = dict(zip("\N{HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{MINUS SIGN}\N{PRIME}", "----'", strict=True))


def is_plain(text: str) -> bool:
    """If so, it is printable ASCII and holds nothing private."""
    return (_PLAIN if len(text) < _PLAIN_LENGTH else _UUID_OR_TIME).fullmatch(text) is not None


def private_text_kind(text: str) -> str | None:
    """Says what prohibited content `text` holds, if any."""
    return None if is_plain(text) else _scan(text)


def contact_kind(text: str) -> str | None:
    if "@" in text and _EMAIL.search(text):
        return EMAIL
    return PHONE if has_phone_number(text) else None


def is_coordinate_pair(values: Sequence[object]) -> bool:
    """Numbers with fewer than four decimals are what timings, scales and taps look like."""
    match values:
        case [float(first), float(second)]:
            return (round(first, 3) != first or round(second, 3) != second) and _on_earth(first, second)
        case [str(first), str(second)]:
            pair = _DECIMAL_PAIR.fullmatch(f"{first[:32].lstrip('-')},{second[:32]}")
            return pair is not None and _on_earth(float(pair[1]), float(pair[2]))
    return False


def _scan(text: str) -> str | None:
    text = _decoded(text)
    may_hold_token = len(text) < _LONG_TEXT or any(start[-1] in text and start in text for start in _TOKENS)
    if (may_hold_token and _TOKEN.search(text)) or ("@" in text and _PASSWORD_IN_URL.search(text)):
        return CREDENTIAL
    if kind := contact_kind(text):
        return kind
    if _TWO_FRACTIONS.search(text) and any(_on_earth(*map(float, pair)) for pair in _DECIMAL_PAIR.findall(text)):
        return LOCATION
    if "°" in text and _DEGREES_AND_MINUTES.search(text):
        return LOCATION
    if "=" in text or ":" in text:
        for key, separator, value in _EMBEDDED_KEY.findall(text):
            # Inside text, `name` is as likely a level's as a person's, and `lng=en` is a language.
            kind = private_key_kind(key, "text")
            if kind and (kind == CREDENTIAL or len(separator) > 1 or _LONG_NUMBER.match(value)):
                return kind
    return None


def _decoded(text: str) -> str:
    if "%" in text:
        text = unquote(text)
    if not text.isascii():
        text = fold(text)
        for lookalike, plain in _LOOKALIKES.items():
            text = text.replace(lookalike, plain)
    return text


def _on_earth(first: float, second: float) -> bool:
    """In either order. Pairs within the unit square are screen positions."""
    smaller, larger = sorted((abs(first), abs(second)))
    return smaller <= 90 and 1 < larger <= 180
