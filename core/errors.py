"""Faults and refusals of a whole request. One event's rejection is a value, not an error."""

from ackord.contract.codes import RequestCode


class AckordError(Exception):
    """Its message is meant for people, and never holds submitted data."""


class BadSetting(AckordError):
    pass


class Refused(AckordError):
    """The request as a whole gets an error answer."""

    def __init__(self, code: RequestCode, message: str, *, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after


class Unavailable(Refused):
    """Something we depend on does not answer. The cause, if any, has the detail for the log."""

    def __init__(self, message: str) -> None:
        super().__init__(RequestCode.UNAVAILABLE, message, retry_after=2)
