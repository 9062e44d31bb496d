"""Labelled inputs for the privacy rules, each in the tuning half or the held-out half. See README.md here."""

import hashlib
import json
import random
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import phonenumbers
from faker import Faker
from faker.config import AVAILABLE_LOCALES
from phonenumbers import PhoneNumber, PhoneNumberFormat, PhoneNumberType

_PHONE_FORMATS = {
    "E.164": PhoneNumberFormat.E164,
    "international": PhoneNumberFormat.INTERNATIONAL,
    "RFC 3966": PhoneNumberFormat.RFC3966,
    "national": PhoneNumberFormat.NATIONAL,
}
_SENTENCES = ["call me on {}", "My number is {}.", "{}, after six", "Ada ({}) asked for help", "reach us: {} or write"]
_FAKER_ORDINARY = (
    "color_name company date doi ean13 file_path hex_color isbn10 isbn13 iso8601 license_plate locale mac_address "
    "postcode pricetag rgb_css_color sbn9 sentence sha1 slug time timezone uri user_agent uuid4 vin"
)
# Numbers that resemble phone numbers or places. `#` is any digit, and `%` any but zero.
_LOOKALIKES = {
    "ids": "####-####|####-####-####|#### #### ####|###-###-###|### ### ###|##-##-##|###-####|0##-%##|00%-00%-00%"
    "|collect-%###-stars|shop/page-%|000% 000%|####-####-####-####|#### #### #### ####|(%) %###",
    "dates": "0%.0%.202#|0%-0%-202#|0% 0% 202#|0%/1#/202#|0%-1#-2#|0%.0%.2# 1#.3#|0%-1#-202# 1#:3#|0%0% 202#"
    "|0% 1# 202# 1# 3#|0%-1#-2#-1#-3#|202#0%1#-1#3#4#|0%1#2#-1#3#4#|0% 1# 2# 1#3#",
    "times": "0#:3#:4#.###|0#30-1#00|0#00 1#30|1#:3# +0530|0#:3#:4#,###|+0#:30|%#.### s|%#.###, %#.### ms",
    "versions": "%.%#.%###.%##|%.#.#+202#0%1#|%.%#.# (%####)|%##.#.%###.%#|0%.0%.0#.####|%##.%##.%###|%.#.# +%###",
    "amounts": "% ### ###|%# ### ###|%## ### ###|%.###.###,##|%##,###.##|+%##.##|+% ###,##|+%# ### ###|+%#.###.###"
    "|+%#000000|+%######.##|(%##) %###|%.###,%##",
    "scores": "%#-%#|%#-%# %#-%#|%####-%####|%#### / %####|+%###|%# %# %# %#|0% 1# 2# 3# 4# 4#|+%## +%## +%##"
    "|+%## (%####)",
    "order numbers": "%##-#######-#######|ORD-###-###-####|202#-######|INV 202#-####|0%-#####-#####|000%-######"
    "|PO-0####-####|No. 00####|order #%##-%##-%###",
    "resolutions": "%##x%###|%### x %###|%##-%###|%###x%###@%#Hz|%##x%##@2x|0 0 %### %###|%## %## %### %###",
}


class Sample(NamedTuple):
    group: str
    private: bool
    text: str
    is_key: bool = False


def phone_numbers(held_out: bool, each: int = 20) -> Iterator[Sample]:
    """Split by calling code, so that the held-out half has layouts that tuning never saw."""
    for region in sorted(phonenumbers.SUPPORTED_REGIONS):
        if _is_held_out(str(phonenumbers.country_code_for_region(region))) != held_out:
            continue
        rng = random.Random(region)
        for number in _valid_numbers(region, each, rng):
            for name, style in _PHONE_FORMATS.items():
                text = phonenumbers.format_number(number, style)
                group = "bare digits" if text.isdigit() else name
                if group == "national":
                    group += ", 9 digits or more" if sum(map(str.isdigit, text)) >= 9 else ", shorter"
                yield Sample(f"phone, {group}", True, text)
                yield Sample(f"phone, {group}, in text", True, rng.choice(_SENTENCES).format(text))


def published_fields(held_out: bool) -> Iterator[Sample]:
    for name in ("keys", "values"):
        for line in Path(__file__).with_name(f"{name}.jsonl").read_text("utf-8").splitlines():
            text, label, _source = json.loads(line)
            # Vocabularies repeat a field under many prefixes, and those must fall in the same half.
            stem = "".join(re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)[-2:]).lower() if name == "keys" else text
            if label != "unclear" and _is_held_out(stem) == held_out:
                yield Sample(f"published {name}", label == "private", text, is_key=name == "keys")


def faker_values(held_out: bool, each: int = 20) -> Iterator[Sample]:
    for locale in AVAILABLE_LOCALES:
        if _is_held_out(locale) != held_out or locale == "fr_QC":  # a deprecated alias, which warns
            continue
        fake = Faker(locale)
        fake.seed_instance(locale)
        for _ in range(each):
            for provider in _FAKER_ORDINARY.split():
                with suppress(Exception):  # some locales' price tags and ISBNs fail, with no narrower type
                    yield Sample("Faker values", False, fake.format(provider))
            yield Sample("Faker emails", True, fake.email(safe=False))
            yield Sample("Faker coordinates", True, "{}, {}".format(*fake.latlng()))
            if hasattr(fake, "phone_number") and not (phone := fake.phone_number()).isdigit():
                yield Sample("Faker phone numbers", True, phone)


def lookalikes(held_out: bool, each: int = 100) -> Iterator[Sample]:
    """The halves differ only in their digits: these guard against new false alarms, and prove nothing more."""
    fake = Faker()
    fake.seed_instance(held_out)
    for group, layouts in _LOOKALIKES.items():
        for layout in layouts.split("|") * each:
            yield Sample(f"lookalike {group}", False, "@".join(map(fake.numerify, layout.split("@"))))


def _is_held_out(text: str) -> bool:
    return bool(hashlib.sha256(text.encode()).digest()[0] & 1)


def _valid_numbers(region: str, count: int, rng: random.Random) -> Iterator[PhoneNumber]:
    """A random walk from the region's examples, which changes one digit at a time and stays valid."""
    for kind in (PhoneNumberType.MOBILE, PhoneNumberType.FIXED_LINE):
        if (number := phonenumbers.example_number_for_type(region, kind)) is None:
            continue
        for _ in range(count):
            for _ in range(12):
                digits = list(phonenumbers.national_significant_number(number))
                digits[rng.randrange(len(digits))] = str(rng.randrange(10))
                changed = phonenumbers.parse(f"+{number.country_code}{''.join(digits)}")
                if phonenumbers.is_valid_number_for_region(changed, region):
                    number = changed
            yield number
