"""A quick, seeded pass over the invariants that `make fuzz` searches at length, and what it has found."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.mutation import mutated
from fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
@given(seed=st.integers(), changes=st.integers(0, 3))
@settings(max_examples=100)
def test_a_parser_keeps_its_invariants_on_spoilt_input(name, seed, changes):
    target, random = TARGETS[name], Random(seed)
    data = random.choice(target.seeds)
    for _ in range(changes):
        data = mutated(data, target.words, random)
    target.check(data)


@pytest.mark.parametrize(
    ("name", "data"),
    [("catalog", b'{"\\ud800": 1}'), ("cursor", "\N{ARABIC-INDIC DIGIT ONE}_".encode() + b"a" * 32)],
)
def test_what_fuzzing_has_found_stays_fixed(name, data):
    TARGETS[name].check(data)
