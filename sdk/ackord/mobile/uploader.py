"""One actor's batches, and the answers to them."""

import json
import uuid
from datetime import UTC, datetime

from ackord.contract.documents import format_time
from ackord.contract.limits import MAX_BATCH_EVENTS
from ackord.contract.routes import MOBILE_EVENTS
from ackord.delivery.clock import CorrectedClock
from ackord.delivery.http import Response
from ackord.delivery.sender import Link, Refusal, Sender, Verdicts, in_order
from ackord.delivery.tokens import TokenSource


class Uploader(Sender):
    """Holds one lane and one token, so nobody's events can travel with another's."""

    def __init__(
        self, link: Link, time: CorrectedClock, application_id: str, actor: tuple[str, str], tokens: TokenSource
    ) -> None:
        lane = json.dumps([application_id, *actor])
        super().__init__(link, lane, MOBILE_EVENTS[actor[0]], tokens, MAX_BATCH_EVENTS)
        self._time, self._application_id = time, application_id
        self._batch_id = ""

    def encode(self, bodies: list[bytes]) -> bytes:
        self._batch_id = str(uuid.uuid4())
        sent_at = format_time(datetime.fromtimestamp(self._time.time(), UTC))
        head = json.dumps({"batch_id": self._batch_id, "application_id": self._application_id, "sent_at": sent_at})
        return b'%s,"events":[%s]}' % (head[:-1].encode(), b",".join(bodies))

    def observe(self, response: Response) -> None:
        if isinstance(answer := response.json(), dict):
            self._time.learn(answer.get("server_time"))

    def verdicts(self, bodies: list[bytes], response: Response) -> Verdicts | None:
        by_index: dict[int, Refusal | None] = {}
        match response.json():
            case {"batch_id": self._batch_id, "accepted": [*accepted], "rejected": [*rejected]}:
                for entry in accepted:
                    match entry:
                        case {"index": int(index)}:
                            by_index[index] = None
                for entry in rejected:
                    match entry:
                        case {"index": int(index), "code": str(code), "retryable": bool(retryable)}:
                            by_index[index] = Refusal(code, str(entry.get("message", "")), retryable)
        return in_order(by_index, range(len(bodies)))

    def describe(self, body: bytes) -> tuple[str, str]:
        event = json.loads(body)
        return event["event_id"], event["event_type"][:128]
