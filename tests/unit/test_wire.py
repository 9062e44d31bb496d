import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ackord.contract.content import NOT_FINITE, TOO_DEEP
from core.wire import NotJson, parse, split

PIECES = msgspec.json.Decoder(list[msgspec.Raw])

tricky_text = st.text('[]{}"\\NaIfinty-09ué🎮')
values = st.recursive(
    st.none() | st.integers() | st.floats(-1e15, 1e15) | tricky_text,
    lambda children: st.lists(children) | st.dictionaries(tricky_text, children),
    max_leaves=10,
)


def pieces(text):
    return [parse(piece) for piece in split(text.encode("utf-8", "surrogatepass"), PIECES)]


@given(values, st.sampled_from(["NaN", "-Infinity", '"\\ud800"', '"\udc00"', "[" * 2000 + "]" * 2000]), st.booleans())
def test_a_flawed_piece_leaves_its_siblings_as_they_were(value, flaw, ascii_only):
    sibling = json.dumps(value, ensure_ascii=ascii_only)
    first, _, last = pieces(f"[{sibling},{flaw},{sibling}]")
    assert first == last == value


def test_what_cannot_be_represented_becomes_a_marker():
    assert pieces('[NaN, 1e999, "\\ud800x"]') == [NOT_FINITE, NOT_FINITE, "\0x"]
    (deep,) = pieces("[" + '{"a":' * 40 + "1" + "}" * 40 + "]")
    for _ in range(32):
        deep = deep["a"]
    assert deep == TOO_DEEP


@pytest.mark.parametrize(
    "body", [b"", b"[1,", b"[1] x", b"[Nope]", b'["\xff"]', b"[" * 100_000, b'["' + b'\\"' * 200_000], ids=len
)
def test_what_is_not_json_stays_refused(body):
    with pytest.raises(NotJson):
        split(body, PIECES)
