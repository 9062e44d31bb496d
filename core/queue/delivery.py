"""Messages and actors as Dramatiq's worker sees them, with nothing that a message for every event cannot afford."""

from typing import Any, ParamSpec, TypeVar

import dramatiq

P = ParamSpec("P")
R = TypeVar("R")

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

    def clear_exception(self) -> None:
        """None is kept."""

    @property
    def _message(self) -> dramatiq.Message[Any]:  # type: ignore[override]
        # Built only if a middleware asks for more: it would cost as much as validating the event.
        return dramatiq.Message(self.queue_name, self.actor_name, self.args, {}, _OPTIONS, self.message_id)

    def __str__(self) -> str:
        return f"{self.actor_name}({self.message_id})"

    __repr__ = __str__


class QuietActor(dramatiq.Actor[P, R]):
    """The stock actor times each call, and offers its arguments to the log."""

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.fn(*args)  # type: ignore[call-arg]
