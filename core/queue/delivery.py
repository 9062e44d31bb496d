"""A message as Dramatiq's worker sees it, light enough to make one for every event."""

from typing import Any

import dramatiq

# Tells Dramatiq that the actor's result has somewhere to go.
_OPTIONS = {"pipe_target": "bundle"}


class RunAgain(dramatiq.Retry):
    """Raised by a bundle's second actor to have all its messages run again."""


class Delivery(dramatiq.MessageProxy):
    """It prints without its arguments, since Dramatiq logs failed messages."""

    failed = crashed = False
    result: Any = None
    options = _OPTIONS
    kwargs: dict[str, Any] = {}  # noqa: RUF012 - never written to
    _exception = None

    def __init__(self, queue_name: str, actor_name: str, message_id: str, args: tuple[Any, ...]) -> None:
        self.queue_name = queue_name
        self.actor_name = actor_name
        self.message_id = message_id
        self.args = args

    def stuff_exception(self, exception: BaseException) -> None:
        self.crashed, self.result = True, RunAgain if isinstance(exception, RunAgain) else None

    @property
    def _message(self) -> dramatiq.Message[Any]:  # type: ignore[override]
        # Built only if a middleware asks for more: it would cost as much as validating the event.
        return dramatiq.Message(self.queue_name, self.actor_name, self.args, {}, _OPTIONS, self.message_id)

    def __str__(self) -> str:
        return f"{self.actor_name}({self.message_id})"

    __repr__ = __str__
