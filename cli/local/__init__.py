"""The local stack behind `ackord dev` and the tests."""
