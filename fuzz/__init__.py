"""Fuzzing of the parsers that we wrote. `make fuzz` is guided by coverage; tests/unit/test_fuzz.py is quick."""
