"""JSON-RPC batches, and the answers to them."""

import json
import secrets

from ackord.contract.routes import GAME_RPC
from ackord.delivery.http import Response
from ackord.delivery.sender import Link, Refusal, Sender, Verdicts, in_order
from ackord.delivery.tokens import TokenSource


class CallSender(Sender):
    def __init__(self, link: Link, app_id: str, tokens: TokenSource, batch_size: int) -> None:
        super().__init__(link, app_id, GAME_RPC, tokens, batch_size)
        self._first_id = 0

    def encode(self, bodies: list[bytes]) -> bytes:
        # Ids that start anywhere, so that no canned or cached answer can pass for this one.
        self._first_id = secrets.randbits(30)
        calls = enumerate(bodies, self._first_id)
        return b"[%s]" % b",".join(
            b'{"jsonrpc":"2.0","method":"tracking","id":%d,"params":%s}' % call for call in calls
        )

    def verdicts(self, bodies: list[bytes], response: Response) -> Verdicts | None:
        by_id: dict[int, Refusal | None] = {}
        answer = response.json()
        for entry in answer if isinstance(answer, list) else ():
            match entry:
                case {"id": int(id_), "result": {"duplicate": bool()}}:
                    by_id[id_] = None
                case {"id": int(id_), "error": {"data": {"code": str(code), "retryable": bool(retryable)}} as error}:
                    by_id[id_] = Refusal(code, str(error.get("message", "")), retryable)
        return in_order(by_id, range(self._first_id, self._first_id + len(bodies)))

    def describe(self, body: bytes) -> tuple[str, str]:
        _, _, _, session_id, counter, _, event = json.loads(body)
        return f"{session_id}/{counter}", str(event["type"])
