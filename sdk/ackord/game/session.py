"""A game session, and the calls that carry its events."""

import json
import uuid

from ackord.contract.content import check_content
from ackord.contract.limits import MAX_ID_BYTES
from ackord.delivery.client import require_text


class Session:
    def __init__(self, app_id: str, player_id: str, sign_in_source: int) -> None:
        require_text(app_id=app_id, player_id=player_id)
        if check_content(player_id) or len(player_id.encode()) > MAX_ID_BYTES:
            raise ValueError(f"player_id must be an opaque id of at most {MAX_ID_BYTES} bytes, and no contact data.")
        if not isinstance(sign_in_source, int):
            raise TypeError("sign_in_source must be an integer.")
        self.id = str(uuid.uuid4())
        self.app_id, self.player_id, self.sign_in_source = app_id, player_id, int(sign_in_source)
        self._counter = 0

    def params(self, time: float, event: bytes) -> bytes:
        """The seven parameters of the next call."""
        head = [self.app_id, self.sign_in_source, int(time * 1000), self.id, self._counter, self.player_id]
        self._counter += 1
        return b"%s,%s]" % (json.dumps(head, separators=(",", ":"))[:-1].encode(), event)
