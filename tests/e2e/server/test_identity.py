"""Tokens from an OpenID provider, and signing in through it. The provider is the test's own."""

import base64
import hashlib
import http.server
import json
import ssl
import threading
import time
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from serving import until

KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
}


class Provider(http.server.ThreadingHTTPServer):
    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Desk)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.issuer = f"http{'s' if certificate else ''}://127.0.0.1:{self.server_port}/realm"
        self.published = ["RS256"]
        self.codes = {}
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def token(self, algorithm="RS256", key=None, **claims):
        usual = {"iss": self.issuer, "aud": ["voxwire"], "sub": "u7", "roles": ["voxwire-viewer"]}
        claims = usual | {"exp": int(time.time()) + 600} | claims
        claims = {name: value for name, value in claims.items() if value is not None}
        kid = algorithm if algorithm in KEYS else "RS256"
        return jwt.encode(claims, key or KEYS.get(algorithm), algorithm, {"kid": kid})


class Desk(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        issuer = self.server.issuer
        if self.path == "/realm/.well-known/openid-configuration":
            names = "jwks_uri", "authorization_endpoint", "token_endpoint"
            self.answer({"issuer": issuer} | {name: f"{issuer}/{name}" for name in names})
        else:
            keys = [
                jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), True)
                | {"kid": name}
                for name in self.server.published
            ]
            self.answer({"keys": keys})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        asked = self.server.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(
            hashlib.sha256(form["code_verifier"].encode()).digest()
        )
        if (
            asked.get("code_challenge") == challenge.decode().rstrip("=")
            and asked["redirect_uri"] == form["redirect_uri"]
            and self.headers["Authorization"]
            == f"Basic {base64.b64encode(b'voxwire:s%26').decode()}"
        ):
            token = self.server.token(nonce=asked["nonce"], preferred_username="reader")
            self.answer({"id_token": token})
        else:
            self.answer({"error": "invalid_grant"}, 400)


@pytest.fixture
def provider():
    with Provider() as running:
        yield running


def trusting(provider):
    return "--oidc-issuer", provider.issuer, "--oidc-client", "voxwire", "--oidc-secret", "s&"


def test_only_sound_tokens_are_accepted(start, provider):
    server = start(*trusting(provider))
    session = server.get("/api/session", token=provider.token()).json()
    assert (session["role"], session["name"]) == ("viewer", "u7")
    for token in [
        provider.token(iss="https://other.test"),
        provider.token(aud="another"),
        provider.token(aud=None),
        provider.token(exp=int(time.time()) - 1),
        provider.token(exp=None),
        provider.token(nbf=int(time.time()) + 300),
        provider.token(sub=None),
        provider.token(roles=["administrator", 7]),
        provider.token("none"),
        provider.token("HS256", "a shared secret of thirty-two bytes"),
        provider.token(key=rsa.generate_private_key(65537, 2048)),
        provider.token()[:-20],
        "eyJ.eyJ.",
    ]:
        response = server.get("/api/volumes", token=token)
        assert (response.status, response.json()["sign_in"]) == (401, "sign-in"), token


def test_groups_give_roles_and_a_socket_ends_with_its_token(start, provider, ball):
    roles = "--oidc-claim", "realm.groups", "--oidc-roles", "CT team=uploader, staff=viewer"
    server = start(*trusting(provider), *roles)
    token = provider.token(realm={"groups": ["staff", "CT team"]}, exp=int(time.time()) + 2)
    with server.connect(ball, token=token) as socket:
        assert socket.close_code() == 4403
    assert server.audit()[-1]["who"] == "uploader u7"


def test_a_new_key_is_fetched(start, provider):
    server = start(*trusting(provider))
    provider.published = ["ES256"]
    until(lambda: server.get("/api/session", token=provider.token("ES256")).status == 200)
    assert server.get("/api/session", token=provider.token()).status == 401


def test_the_providers_certificate_is_checked(start, monkeypatch):
    certificate = start("--tls").data / "certificate.pem"
    with Provider(certificate) as provider:
        doubting = start(*trusting(provider))
        assert doubting.get("/api/session", token=provider.token()).status == 401
        assert "certificate verify failed" in doubting.events()[0]["reason"]
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert start(*trusting(provider)).get("/api/session", token=provider.token()).status == 200


def test_a_browser_signs_in(start, provider):
    server = start(*trusting(provider))

    def begin(**changes):
        response = server.get("/sign-in", token="")
        assert response.headers["Location"].startswith(f"{provider.issuer}/authorization_endpoint?")
        asked = dict(parse_qsl(urlsplit(response.headers["Location"]).query))
        assert asked["redirect_uri"] == f"{server.base}/signed-in"
        provider.codes["c+d"] = asked | changes
        cookie = {"Cookie": "a=b; " + response.headers["Set-Cookie"].split(";")[0]}
        return f"/signed-in?code=c%2Bd&state={asked['state']}", cookie

    back, cookie = begin(nonce="another")
    assert server.get(back, headers=cookie, token="").status == 403
    back, own_cookie = begin()
    for headers in {}, cookie:
        assert server.get(back, headers=headers, token="").status == 403
    place, token = (
        server.get(back, headers=own_cookie, token="").headers["Location"].split("#token=")
    )
    assert (place, server.get("/api/session", token=token).json()["name"]) == ("./", "reader (u7)")
    assert server.audit()[-1]["action"] == "sign-in"
    assert server.get(back, headers=own_cookie, token="").status == 403  # a code serves once
