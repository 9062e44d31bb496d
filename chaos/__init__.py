"""The crash test, run by `make chaos`."""
