"""Recognises phone numbers in text, by their layout. Bare digits are not enough: ids and epoch times look the same."""

import re

_INTERNATIONAL = re.compile(
    r"""\+(?<![\w+]\+)
    (?!\d\d[ .]\d{3}[ .]\d{3}(?![ .-]?\d) | \d{3,4}00000(?!\d))        # not a signed amount
    \ ?\(?[1-9](?!\d*+\.\d++(?![\d.]))                                 # nor a decimal
    (?:[ .()/-]{0,2}\d){7,14}(?:x\d{1,5})?(?!\w)
    """,
    re.VERBOSE,
)
_LINK = re.compile(r"tel:\+?\d|wa\.me/\d{8}")
_NATIONAL = re.compile(
    r"""(?<![\w.:/+-])(?=[(0]|\d{3}[ .-]|\d{5}|1[.-]|8\ )(?:               # the lookahead is only for speed
        (?: \(\d{2,5}\)\ ?\d{3,5}[ .-]?\d{4}                           # area code in brackets
          | \(0[1-9]\ ?\d{1,3}\)[ -]?\d{2,4}(?:[ -]?\d){4}             # the same, with a trunk prefix
          | (?:\(\d{3}\)\ ?|8\ \d{3}\ )\d{3}-\d\d-\d\d                 # Russia and its neighbours
          | (?:(?:00)?1[.-])?[2-9]\d\d([.-])\d{3}\1\d{4}               # North America
          | 0[1-9]\d{0,3}(?:-\d{3,4}[ -]|\ \d{3,4}-)\d{3,4}            # with a trunk prefix
          | 0[1-9](?:\.\d\d){4}                                        # France
        )(?:x\d{1,5})?                                                 # an extension
      | (?<!\d{3}\ )(?:                                                # these must not be part of a list of numbers
            (?:1[.-])?[2-9]\d\d\ \d{3}\ \d{4}                          # North America
          | [6-9](?!\d000)\d{4}[ -]\d{5}                               # India
          | 0[1-9]\d{1,3}-\d{2,3}\ \d\d\ \d\d                          # Sweden
          | (?=(?:\ ?\d){11})00[1-9]\d{0,2}(?:\ \d{1,8}){2,5}          # with an exit code
          | 0[1-9]\d{0,3}\ \d{3,4}\ \d{3,4}                            # with a trunk prefix
          | (?=0[1-9](?:\ ?\d){7,11}(?!\ ?\d))(?<!\d\d\ )              # the same, 9 to 13 digits in other groups,
            (?!\d\d\ \d{7} | \d{5}\ \d{4,5}\b)                         # but not two padded counters,
            (?!\d\d\ \d\d\ (?:19|20|\d\d\ \d\d)\d\d)                   # nor a date
            \d{2,5}(?:\ \d{2,8}){1,4}
        )(?!\ \d\d)
    )(?![\w-]|\.\d)
    """,
    re.VERBOSE,
)
# What is not ASCII is encoded as `?`, and may be a digit.
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789?", b"0" * 10)
_FEWEST_DIGITS = b"0" * 8


def has_phone_number(text: str) -> bool:
    if "+" in text and _INTERNATIONAL.search(text):
        return True
    if ("tel:" in text or "wa.me/" in text) and _LINK.search(text):
        return True
    return _may_hold_national_number(text) and _NATIONAL.search(text) is not None


def _may_hold_national_number(text: str) -> bool:
    """Many times faster than the pattern: every layout has a separator, and a run of digits once those are gone."""
    digits = text.encode("ascii", "replace").translate(_DIGITS_AS_ZEROS, b" .()-")
    return len(digits) < len(text) and _FEWEST_DIGITS in digits
