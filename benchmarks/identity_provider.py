"""A provider of RS256 tokens, on loopback."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from core.settings import Settings

_NAME = "bench"


class IdentityProvider:
    def __init__(self) -> None:
        self._key = rsa.generate_private_key(65537, 2048)
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True) | {"kid": _NAME}

        class Keys(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"keys": [public]}).encode())

        self._server = HTTPServer(("127.0.0.1", 0), Keys)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.settings = {
            Settings.jwks_url.name: f"http://127.0.0.1:{self._server.server_port}",
            Settings.jwt_issuer.name: _NAME,
            Settings.jwt_audience.name: _NAME,
        }

    def token(self, user: str) -> str:
        """Never the same one twice."""
        claims = {"iss": _NAME, "aud": _NAME, "sub": user, "exp": time.time() + 3600}
        return jwt.encode(claims, self._key, "RS256", {"kid": _NAME})

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
