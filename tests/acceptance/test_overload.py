"""More than there is room for. How fast things stay is for the benchmarks."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import psutil

from ackord.contract.limits import MAX_BATCH_BYTES
from ackord.contract.routes import MOBILE_EVENTS
from core.process import allow_open_files
from core.queue.admission import MOST_BYTES
from core.queue.broker import stream_key
from tests.support.deployment import eventually, outcomes, refusal
from tests.support.events import batch, dump, new_id, user_event, verbatim

MEGABYTE = 2**20


def heavy_batch(user):
    return dump(batch([user_event(user, client_sequence=verbatim("0" + " " * MEGABYTE))]))


def web_process(ackord, url):
    (web,) = psutil.Process(ackord.stack.children[f"web-{urlsplit(url).port}"].pid).children()
    return web


def connection_to(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20)


def unfinished_upload(ackord, size):
    head = f"POST {MOBILE_EVENTS['user']} HTTP/1.1\r\nAuthorization: Bearer {ackord.token('user', new_id())}\r\n"
    return f"{head}Content-Length: {MAX_BATCH_BYTES}\r\n\r\n".encode() + b" " * size


def test_a_flood_is_refused_with_jitter_holds_bounded_memory_and_leaves_room_for_others(ackord):
    url, flooder, other = ackord.start_web(), new_id(), new_id()
    token, body = ackord.token("user", flooder), heavy_batch(flooder)
    ackord.send(other, [user_event(other)], url=url)
    with ThreadPoolExecutor(33) as pool, ackord.connect() as blocker:
        blocker.execute("LOCK mobile_events IN EXCLUSIVE MODE")
        flood = [pool.submit(ackord.request, "POST", MOBILE_EVENTS["user"], token, body, url=url) for _ in range(30)]
        refused = [future.result() for _, future in zip(range(14), as_completed(flood), strict=False)]
        assert {refusal(response) for response in refused} == {(503, "unavailable")}
        assert len(waits := {int(response.headers["Retry-After"]) for response in refused}) > 1
        assert waits <= {2, 3, 4, 5}
        assert ackord.services.redis.memory_usage(stream_key("ingest"), samples=0) < MOST_BYTES * 0.7
        waiting = ackord.services.broker.backlog("ingest")[0]
        bystander = pool.submit(ackord.send, other, [user_event(other)], url=url)
        eventually(lambda: ackord.services.broker.backlog("ingest")[0] > waiting)
    assert bystander.result() == ["stored"]
    assert outcomes(ackord.request("POST", MOBILE_EVENTS["user"], token, body, url=url)) == ["duplicate"]


def test_a_thousand_stalled_uploads_hold_bounded_memory_and_starve_nobody(ackord):
    allow_open_files(2000)
    url, user = ackord.start_web(), new_id()
    web = web_process(ackord, url)
    start, before = unfinished_upload(ackord, MEGABYTE), web.memory_info().rss
    with ExitStack() as exits:
        for _ in range(1000):
            connection = exits.enter_context(connection_to(url))
            with suppress(ConnectionError):
                connection.sendall(start)
        assert ackord.send(user, [user_event(user)], url=url) == ["stored"]
        assert web.memory_info().rss - before < 250 * MEGABYTE


def test_uploads_that_are_cut_off_leave_nothing_behind(ackord):
    web = web_process(ackord, url := ackord.start_web())
    before = web.memory_info().rss
    for _ in range(100):
        with connection_to(url) as connection:
            connection.sendall(unfinished_upload(ackord, 3 * MEGABYTE))
            connection.shutdown(socket.SHUT_WR)
            assert connection.recv(12) == b"HTTP/1.1 503"
    assert web.memory_info().rss - before < 100 * MEGABYTE
