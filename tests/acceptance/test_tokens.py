"""Only the right token opens a route. The routes come from the application itself, so a new one is tried too."""

import json
import time
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import MagicMock
from urllib.parse import urlencode, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from app.factory import create_app
from core.identity.issued import revoke
from core.identity.members import remove_member
from core.operations.datasets import DATASETS
from tests.support.drones import Asset
from tests.support.events import GAME, new_id
from tests.support.http_stub import http_stub

PUBLIC = {"/", "/healthz", "/readyz", "/openapi.json", "/console/static/<path:filename>", "/console/sign-out"}
SIGN_IN = "/console/sign-in"
# A route that is under none of these is for operators.
KINDS = {"/api/mobile/": "user", "/api/vendor/": "vendor_member", "/api/game/": "game", "/api/drone/": "asset"}
PROVIDED_KINDS = ("user", "vendor_member")
PROVIDER_KEY, STRANGERS_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
PROVIDER_JWK = jwt.algorithms.ECAlgorithm.to_jwk(PROVIDER_KEY.public_key(), as_dict=True) | {"kid": "provider"}
HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Key": "A" * 22 + "==",
    "Sec-WebSocket-Version": "13",
}


class Door(NamedTuple):
    method: str
    path: str
    carrier: str
    websocket: bool

    @property
    def kind(self):
        return next((kind for prefix, kind in KINDS.items() if self.path.startswith(prefix)), "operator")


def carriers(path, method):
    if path == SIGN_IN:
        return ["link" if method == "GET" else "form"]
    return ["header", *["cookie"] * path.startswith("/console/"), *["key"] * path.startswith("/api/game/")]


def doors():
    for rule in create_app(MagicMock()).url_map.iter_rules():
        if rule.rule not in PUBLIC:
            paths = [rule.build({"name": name})[1] for name in DATASETS] if rule.arguments else [rule.rule]
            for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
                yield from (Door(method, path, one, rule.websocket) for path in paths for one in carriers(path, method))


every_door = pytest.mark.parametrize("door", list(doors()), ids=lambda door: " ".join(door[:3]))


def knock(url, door, token):
    """The answer's status. The requests are empty, so one that gets in may well be refused for that."""
    path, body, headers = door.path, None, dict(HANDSHAKE if door.websocket else {})
    match door.carrier:
        case "header":
            headers["Authorization"] = f"Bearer {token}"
        case "cookie":
            headers["Cookie"] = f"ackord_operator={token}"
        case "key" | "link":
            path += "?" + urlencode({"key" if door.carrier == "key" else "token": token})
        case "form":
            body, headers["Content-Type"] = urlencode({"token": token}), "application/x-www-form-urlencoded"
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=20)) as connection:
        connection.request(door.method, path, body, headers)
        with connection.getresponse() as response:
            assert response.status == 303 or not response.getheader("Set-Cookie")
            return response.status


def claims_of(token):
    return jwt.decode(token, options={"verify_signature": False})


def provided(token, key=PROVIDER_KEY, algorithm="ES256", **changes):
    claims = claims_of(token) | {"iss": "https://id.example", "aud": "telemetry", "exp": time.time() + 3600}
    return jwt.encode(claims | changes, key, algorithm, {"kid": "provider"})


def spoilt(ring, token):
    """Each differs in one thing from a token that opens the route."""

    def built_in(key=ring.keys[ring.current_id], algorithm="HS256", kid=ring.current_id, **changes):
        return jwt.encode(claims_of(token) | changes, key, algorithm, {"kid": kid})

    tokens = {
        "nonsense": "nonsense",
        "without its signature": token.rpartition(".")[0] + ".",
        "with an unknown key id": built_in(kid="unknown"),
        "provided, but signed with a shared secret": provided(token, json.dumps(PROVIDER_JWK["x"]), "HS256"),
    }
    for issue, wrong_key in ((built_in, "k" * 32), (lambda **changes: provided(token, **changes), STRANGERS_KEY)):
        issuer = "built in" if issue is built_in else "provided"
        tokens |= {
            f"{issuer}, expired": issue(exp=int(time.time()) - 5),
            f"{issuer}, not yet valid": issue(nbf=int(time.time()) + 3600),
            f"{issuer}, unsigned": issue(key=None, algorithm="none"),
            f"{issuer}, wrongly signed": issue(key=wrong_key),
            f"{issuer}, from another issuer": issue(iss="https://other.example"),
            f"{issuer}, for another audience": issue(aud="another"),
        }
    return tokens


def one_of_each(ackord):
    return {
        "user": ackord.token("user", new_id()),
        "vendor_member": ackord.token("vendor_member", ackord.new_member()[0]),
        "game": ackord.issue("game", GAME),
        "asset": Asset(ackord).token,
        "operator": ackord.issue("operator", "ann"),
    }


@pytest.fixture(scope="module")
def site(running_deployment):
    """A web process that trusts a provider as well as the built-in issuer."""
    ackord = running_deployment
    with ackord.restored_afterwards(), http_stub(lambda _: (200, {"keys": [PROVIDER_JWK]})) as provider:
        url = ackord.start_web(
            ACKORD_JWKS_URL=provider.url, ACKORD_JWT_ISSUER="https://id.example", ACKORD_JWT_AUDIENCE="telemetry"
        )
        withdrawn = one_of_each(ackord)
        remove_member(ackord.services.database, claims_of(withdrawn["vendor_member"])["sub"])
        for kind in ("game", "asset", "operator"):
            revoke(ackord.services.database, claims_of(withdrawn[kind])["jti"])
        ring = ackord.services.settings.token_keys
        yield SimpleNamespace(url=url, tokens=one_of_each(ackord), withdrawn=withdrawn, ring=ring)


@every_door
def test_only_a_sound_token_of_the_right_kind_opens_a_route(site, door):
    right = site.tokens[door.kind]
    for token in (right, *[provided(right)] * (door.kind in PROVIDED_KINDS)):
        assert knock(site.url, door, token) in (101, 200, 303, 400)

    unsound = spoilt(site.ring, right)
    if door.kind not in PROVIDED_KINDS:
        unsound |= {"revoked": site.withdrawn[door.kind], "a kind that no provider may issue": provided(right)}
    assert {name: knock(site.url, door, token) for name, token in unsound.items()} == dict.fromkeys(unsound, 401)

    others = {kind: token for kind, token in site.tokens.items() if kind != door.kind}
    others |= {f"provided {kind}": provided(others[kind]) for kind in PROVIDED_KINDS if kind in others}
    if door.kind == "vendor_member":
        others["removed from the vendor"] = site.withdrawn[door.kind]
    refused = 401 if door.path.startswith("/console/") else 403  # the console asks for another token
    assert {name: knock(site.url, door, token) for name, token in others.items()} == dict.fromkeys(others, refused)


@pytest.mark.parametrize("carrier", ["key", "link", "cookie"])
def test_a_token_counts_only_where_its_route_looks_for_one(site, carrier):
    for door in doors():
        if door.path != SIGN_IN and carrier not in carriers(door.path, door.method):
            assert knock(site.url, door._replace(carrier=carrier), site.tokens[door.kind]) == 401, door


@pytest.mark.parametrize(
    "header", [b"[" * 5000, b'{"alg":[]}', b'{"alg":"HS256","kid":{}}', b'{"alg":"ES256"}'], ids=len
)
def test_a_token_with_a_strange_header_is_a_401_and_no_fault_of_ours(site, header):
    door = next(door for door in doors() if door.kind == "user")
    assert knock(site.url, door, jwt.utils.base64url_encode(header).decode() + ".e30.AAAA") == 401
