"""Recognises personal data and credentials in text. Every pattern runs in linear time."""

import re
import unicodedata
from collections.abc import Sequence
from urllib.parse import unquote

from ackord.contract.private_keys import CREDENTIAL, LOCATION, private_key_kind

EMAIL = "an email address"
PHONE = "a phone number"

# Too short for a key and with too few digits for a number: most values stop here.
_PLAIN_LENGTH = 20
_PLAIN = re.compile(r"[A-Za-z_ .-]*+\d{0,6}+[A-Za-z_ .-]*+|\d{1,2}(?:\.\d{1,2}){1,2}")

# `icon@2x.png` and `bg@hdpi.webp` are images, and `pkg@1.2.3-beta.rc` is a version.
_EMAIL = re.compile(
    r"@(?<=[\w+\"'-]@)(?![\d.]{1,4}x[._-]|\d{1,3}\.\d)(?:[\w-]{1,63}+\.){1,8}+"
    r"(?!(?:png|jpe?g|webp|gif|svg|json|atlas|ktx|astc|xml)\b)[^\W\d_]{2}"
    r"|@(?<=\w@)(?:[\w-]{1,63}+\.){1,4}(?:com|org|net|edu)\b"
)
# Bare digits are not enough: ids and epoch times look the same.
_PHONE = re.compile(
    r"""(?=[+(\dtw])(?:
        (?<![\w+])\+\ ?\(?[1-9](?!\d*\.\d+(?![\d.]))(?:[ .()/-]{0,2}\d){7,14}(?!\w)  # international
      | tel:\+?\d | wa\.me/\d
      | (?<![\w.:/+-])(?:
            \(\d{2,5}\)\ ?\d{3,5}[ .-]?\d{4}                      # area code in brackets
          | (?:1[ .-])?[2-9]\d\d([ .-])\d{3}\1\d{4}               # North America
          | 0\d{1,4}[ -]\d{3,4}[ -]\d{3,4} | 0\d{3,4}\ \d{6,8}    # with a trunk prefix
          | 0[1-9](?:[ .]\d\d){4}                                 # France
          | 00[1-9]\d{0,2}\ \d{1,4}\ \d{3,8}                       # with an exit code
          | [6-9](?!\d000)\d{4}[ -]\d{5}                          # India
        )(?![\w-]|\.\d)
    )""",
    re.VERBOSE,
)
_CREDENTIAL = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        eyJ[\w-]{8,512}+\.[\w-]{2}                                # JWT
      | [sr]k_(?:live|test)_[A-Za-z0-9]{12} | whsec_\w{20} | sk-(?:proj-|ant-)[\w-]{16} | sk-[A-Za-z0-9]{20}
      | A[KS]IA[A-Z0-9]{16} | AIza[\w-]{30} | ya29\.[\w-]{20} | SG\.[\w-]{16,32}\.[\w-]{16}
      | gh[pousr]_[A-Za-z0-9]{20} | github_pat_\w{20} | glpat-[\w-]{20} | xox[abeprs]-[\w-]{15}
      | (?:hf|npm)_[A-Za-z0-9]{30} | rzp_(?:live|test)_\w{14}
      | [Bb]earer\ (?=[A-Za-z]{0,64}[\d=._+/-])[\w.~+/=-]{14}
      | (?:Basic|Token)\ (?=[A-Za-z]{0,64}[\d=])[A-Za-z0-9+/=]{12}
      | PRIVATE\ KEY-----
    )
    | ://[^\s/:@]{0,64}+:[^\s/@]{1,128}+@                         # a password in a URL
    """,
    re.VERBOSE,
)
_DECIMAL_PAIR = re.compile(
    r"(?<![\d.])(\d{1,3}\.\d{3,}+)°?\ ?[NS]?(?:\ ?[,;]\ ?|\ )[-+EW]?(\d{1,3}\.\d{3,}+)(?!\.\d)",
)
_DEGREES_AND_MINUTES = re.compile(r"\d°\ ?\d{1,2}(?:\.\d{1,8})?'[\d.\"' ]{0,12}[NS]")
# Query strings, and JSON that travels as text.
_EMBEDDED_KEY = re.compile(r"(?<![\w-])([\w-]{1,64}+)(\\?[\"']\s?:|[=:])\ ?(?=([^\s&]{1,12}))")
_LONG_NUMBER = re.compile(r"[-+]?\d+\.\d{2}|\+?\d{7}")
_HYPHENS = str.maketrans("\N{HYPHEN}\N{FIGURE DASH}\N{EN DASH}\N{MINUS SIGN}\N{PRIME}", "----'")


def private_text_kind(text: str) -> str | None:
    """Says what prohibited content `text` holds, if any."""
    if len(text) < _PLAIN_LENGTH and _PLAIN.fullmatch(text):
        return None
    return _scan(text)


def contact_kind(text: str) -> str | None:
    if "@" in text and _EMAIL.search(text):
        return EMAIL
    return PHONE if _PHONE.search(text) else None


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
    text = unicodedata.normalize("NFKC", unquote(text)).translate(_HYPHENS)
    if _CREDENTIAL.search(text):
        return CREDENTIAL
    if kind := contact_kind(text):
        return kind
    if "." in text and any(_on_earth(float(pair[1]), float(pair[2])) for pair in _DECIMAL_PAIR.finditer(text)):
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


def _on_earth(first: float, second: float) -> bool:
    """In either order. Pairs within the unit square are screen positions."""
    smaller, larger = sorted((abs(first), abs(second)))
    return smaller <= 90 and 1 < larger <= 180
