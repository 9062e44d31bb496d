"""Getting a queue's records to the server: what the clients share."""

from ackord.delivery.backoff import Backoff
from ackord.delivery.clock import Clock
from ackord.delivery.http import HttpTransport, Response, Transport

__all__ = ["Backoff", "Clock", "HttpTransport", "Response", "Transport"]
