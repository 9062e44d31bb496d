"""Tokens from a deployment's own identity provider, here a local one."""

import json
import time
from datetime import timedelta

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from ackord.contract.routes import MOBILE_EVENTS
from core.errors import Refused
from core.identity.tokens import Tokens
from core.keys import Keyring
from core.settings import Settings
from tests.support.deployment import eventually, outcomes, refusal
from tests.support.events import ABSENT, batch, changed, user_event
from tests.support.http_stub import http_stub

RSA_KEY = rsa.generate_private_key(65537, 2048)
EC_KEY = ec.generate_private_key(ec.SECP256R1())
KEYS = {
    "rsa": jwt.algorithms.RSAAlgorithm.to_jwk(RSA_KEY.public_key(), as_dict=True) | {"kid": "rsa"},
    "ec": jwt.algorithms.ECAlgorithm.to_jwk(EC_KEY.public_key(), as_dict=True) | {"kid": "ec"},
}


def signed(key=RSA_KEY, algorithm="RS256", kid="rsa", **changes):
    claims = {"iss": "https://id.example", "aud": "telemetry", "uid": "user-1", "exp": time.time() + 600}
    return jwt.encode(changed(claims, changes), key, algorithm, {"kid": kid})


@pytest.fixture
def provider():
    with http_stub(lambda request: stub.answer) as stub:
        stub.answer = 200, json.dumps({"keys": [KEYS["rsa"]]}).encode()
        stub.settings = {
            "ACKORD_JWKS_URL": stub.url,
            "ACKORD_JWT_ISSUER": "https://id.example",
            "ACKORD_JWT_AUDIENCE": "telemetry",
            "ACKORD_JWT_SUBJECT_CLAIM": "uid",
        }
        yield stub


def tokens_with(folder, **settings):
    settings.setdefault("ACKORD_TOKEN_KEYS", Keyring.new_entry())
    (folder / "env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
    return Tokens(Settings(folder))


def test_a_providers_token_stores_events_and_its_keys_rotate(ackord, provider):
    url = ackord.start_web(**provider.settings)

    def post(token):
        return ackord.request("POST", MOBILE_EVENTS["user"], token, batch([user_event()]), url=url)

    assert outcomes(post(signed())) == ["stored"]
    assert refusal(post(signed(EC_KEY, "ES256", "ec"))) == (401, "unauthenticated")
    provider.answer = 200, json.dumps({"keys": list(KEYS.values())}).encode()
    eventually(lambda: post(signed(EC_KEY, "ES256", "ec")).status == 200)


@pytest.mark.parametrize("answer", [(500, b""), (200, b"<html>"), (200, b"{}")])
def test_a_provider_outage_is_a_503(tmp_path, provider, answer):
    provider.answer = answer
    with pytest.raises(Refused) as raised:
        tokens_with(tmp_path, **provider.settings).verify(signed())
    assert raised.value.code.status == 503


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"exp": 1}, "expired"),
        ({"exp": ABSENT}, "not valid"),
        ({"aud": "another"}, "audience"),
        ({"iss": "ackord"}, "issuer"),
        ({"key": EC_KEY, "algorithm": "ES256"}, "not valid"),
        ({"key": None, "algorithm": "none"}, "not valid"),
        ({"key": "k" * 32, "algorithm": "HS256"}, "not valid"),
        ({"principal_type": "operator"}, "must be user or vendor_member"),
        ({"uid": "ada@example.org"}, "opaque claim"),
        ({"uid": "+12025550143"}, "opaque claim"),
        ({"uid": "x" * 257}, "256 bytes"),
        ({"uid": "a\0"}, "printable"),
        ({"uid": ABSENT}, "subject"),
    ],
)
def test_a_bad_token_is_refused_with_its_cause(tmp_path, provider, options, message):
    with pytest.raises(Refused, match=message) as raised:
        tokens_with(tmp_path, **provider.settings).verify(signed(**options))
    assert raised.value.code.status == 401


def test_the_built_in_issuers_keys_rotate_with_overlap(tmp_path):
    old, new = Keyring.new_entry(), Keyring.new_entry()
    token = tokens_with(tmp_path, ACKORD_TOKEN_KEYS=old).issue("user", "user-1", timedelta(hours=1))
    assert tokens_with(tmp_path, ACKORD_TOKEN_KEYS=f"{new},{old}").verify(token).subject == "user-1"
    with pytest.raises(Refused):
        tokens_with(tmp_path, ACKORD_TOKEN_KEYS=new).verify(token)


def test_a_remembered_token_still_expires(tmp_path):
    tokens = tokens_with(tmp_path)
    token = tokens.issue("user", "user-1", timedelta(seconds=2))
    time.sleep(tokens.verify(token).expires_at - time.time() + 0.01)
    with pytest.raises(Refused, match="expired"):
        tokens.verify(token)
