"""Changes that keep most of a document's form. Changes to bytes alone seldom get past the parser to the rules."""

import re
from random import Random

_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*"|\[[^][{}]*\]|[\w.$+-]+')


def mutated(data: bytes, words: list[bytes], random: Random) -> bytes:
    """Puts a word, or another of the document's tokens, in place of a token or at any point."""
    tokens = list(_TOKEN.finditer(data))
    point = random.randint(0, len(data))
    start, end = random.choice(tokens).span() if tokens and random.random() < 0.85 else (point, point)
    word = random.choice(tokens)[0] if tokens and random.random() < 0.2 else random.choice(words)
    return data[:start] + word + data[end:]
