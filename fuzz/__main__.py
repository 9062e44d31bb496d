"""Runs one target under atheris. A finding is saved in .fuzz/, and the corpus there grows from run to run."""

import sys
from pathlib import Path
from random import Random

import atheris
import click

from fuzz.mutation import mutated

with atheris.instrument_imports(include=["ackord", "core"]):
    from fuzz.targets import TARGETS


@click.command()
@click.argument("name", type=click.Choice(list(TARGETS)))
@click.option("--seconds", default=60, show_default=True)
def main(name: str, seconds: int) -> None:
    target, corpus = TARGETS[name], Path(".fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.seeds):
        (corpus / f"seed-{index}").write_bytes(seed)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        changed: bytes = mutated(data, target.words, Random(seed)) if seed % 3 else atheris.Mutate(data, most)
        return changed[:most]

    options = [f"-max_total_time={seconds}", "-max_len=12000", "-timeout=10", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], str(corpus), *options], target.check, custom_mutator=mutate)
    atheris.Fuzz()


main()
