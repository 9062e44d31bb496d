"""Measures the privacy rules: their errors, their speed, and how their cost grows. Needs no servers."""

import re
import time
import timeit
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain

import click

from ackord.contract import private_keys, private_phones, private_values
from ackord.contract.content import check_content
from benchmarks.privacy_samples import Sample, faker_values, lookalikes, phone_numbers, published_fields

_KIB = 1024
_ORDINARY = [
    "sky_fort",
    "en-US",
    "u_8f3a2c",
    "collect-1234-stars",
    "shop/page-3",
    "10.12.34",
    "4.12.0-beta.3",
    "6cff0a7e-cefc-4668-96f5-1273d8b334d0",
    "2027-01-02T10:00:00.123+05:30",
    "https://example.org/shop?page=2&sort=price",
    "Château d'été",
]
_LARGE = {
    "prose": "The player opened the shop, looked at 3 swords and left. ",
    "accented prose": "Le joueur a ouvert la boutique, regardé 3 épées et quitté. ",
    "digits": "1798884000",
    "spaced numbers": "12 345 6.5 7890 ",
    "JSON as text": '{"level": 12, "mode": "solo", "time": 31.25}, ',
}
# Each is repeated to the size under test.
_WORST_CASES = [
    *"10.@%+() -:=aA°",
    *("1.", "0 ", "01 ", "+1", "+1 ", "(1", "(11) ", "1.111 ", "1.1111,", "1°", "a@", "a@a.", "@a-", "%41", "%C3"),
    *("a:", "a=1&", "://", "://a:", "eyJ", "eyJ-", "Bearer ", "sk-", "aA", "a_", "user"),
    "\N{ARABIC LIGATURE SALLALLAHOU ALAYHE WASALLAM}",  # 18 characters in NFKC
    "\N{FULLWIDTH DIGIT ONE}",
    "\N{COMBINING ACUTE ACCENT}\N{COMBINING GRAVE ACCENT BELOW}",  # NFKC sorts these
    "\N{TIBETAN VOWEL SIGN II}",  # becomes two marks that it sorts
]


def errors_by_group(samples: Iterable[Sample]) -> dict[tuple[str, bool], tuple[list[str], int]]:
    """For each group and label, the samples that the rules get wrong, and the number of samples."""
    groups = defaultdict(list)
    for sample in samples:
        groups[sample.group, sample.private].append(sample)
    return {name: ([each.text for each in group if _is_wrong(each)], len(group)) for name, group in groups.items()}


def _is_wrong(sample: Sample) -> bool:
    rejection = check_content({sample.text: "x"} if sample.is_key else {"k": sample.text}, "extra")
    return (rejection is not None) != sample.private


def _rates(held_out: bool) -> None:
    samples = chain(*(source(held_out) for source in (phone_numbers, published_fields, faker_values, lookalikes)))
    for (group, private), (wrong, total) in sorted(errors_by_group(samples).items()):
        error = "missed" if private else "false alarms"
        examples = "" if held_out else wrong[:: len(wrong) // 3 + 1]
        print(f"{group:44} {len(wrong):5} of {total:5} {len(wrong) / total:7.2%} {error:12} {examples}")


def _speed() -> None:
    for text in _ORDINARY:
        print(f"{text:44} {_seconds(partial(private_values.private_text_kind, text), 2000) * 1e6:8.2f} µs")
    payloads: dict[str, object] = {name: _repeat(text, 30 * _KIB) for name, text in _LARGE.items()}
    payloads["short strings"] = [f"item-{number}-b" for number in range(30 * _KIB // 14)]
    for name, payload in payloads.items():
        print(f"30 KiB of {name:34} {_seconds(partial(check_content, payload), 3) * 1e6:8.0f} µs")


def _growth() -> None:
    checks: dict[str, Callable[[str], object]] = {
        "a value": private_values.private_text_kind,
        "a key": private_keys.private_key_kind,
    }
    for module in (private_keys, private_phones, private_values):
        checks |= {name: value.findall for name, value in vars(module).items() if isinstance(value, re.Pattern)}
    print("The slowest input of each check, in ms at 4, 16 and 64 KiB. Linear cost grows 16-fold.")
    for name, check in checks.items():
        slowest = max(_WORST_CASES, key=lambda unit: _seconds(partial(check, _repeat(unit, 64 * _KIB)), 1, 1))
        times = [_seconds(partial(check, _repeat(slowest, size * _KIB)), 1, 3) * 1e3 for size in (4, 16, 64)]
        print(f"{name:22} {slowest!a:16}", *(f"{each:8.2f}" for each in times), f"{times[2] / times[0]:5.0f}-fold")


def _repeat(unit: str, size: int) -> str:
    return unit * (size // len(unit.encode()))


def _seconds(call: Callable[[], object], number: int, repeat: int = 7) -> float:
    return min(timeit.repeat(call, timer=time.process_time, number=number, repeat=repeat)) / number


_PARTS: dict[str, Callable[[], None]] = {
    "tuning": partial(_rates, held_out=False),
    "held-out": partial(_rates, held_out=True),
    "speed": _speed,
    "growth": _growth,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_PARTS)))
def main(names: tuple[str, ...]) -> None:
    """Runs the named parts, or all of them. Only the tuning half shows examples of its errors."""
    for name in names or _PARTS:
        print(f"\n== {name}")
        _PARTS[name]()


if __name__ == "__main__":
    main()
