"""An OpenID provider on loopback. The protocol is OAuthLib's, which shares no code with the client's Authlib."""

import json
import secrets
import threading
import time
from base64 import b64decode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

import requests
from joserfc import jwt
from joserfc.jwk import RSAKey
from oauthlib.oauth2 import AccessDeniedError
from oauthlib.openid import RequestValidator, Server

from ccqa_site.signin.provider_settings import Provider, parse_groups

GROUPS = parse_groups(
    '{"breast": {"roles": ["clinician"], "units": ["Breast unit"]}, "review": {"roles": ["reviewer"]}}'
)
FORM = """<!doctype html><title>Provider</title><form method="post"><label>Who <input name="sub"></label>
<button>Allow</button><button name="deny" value="1">Deny</button></form>"""


class Store(RequestValidator):
    """One client, and what has been granted to it."""

    def __init__(self, issuer):
        self.issuer = issuer
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        self.client = SimpleNamespace(client_id="ccqa", secret=secrets.token_hex(), callback="")
        self.people, self.codes, self.tokens, self.refresh_tokens = {}, {}, {}, {}

    def _yes(self, *_, **__):
        return True

    validate_response_type = validate_scopes = validate_grant_type = validate_user_match = is_pkce_required = _yes

    def validate_client_id(self, client_id, request):
        return client_id == self.client.client_id

    def validate_redirect_uri(self, client_id, redirect_uri, request):
        return redirect_uri == self.client.callback

    def confirm_redirect_uri(self, client_id, code, redirect_uri, client, request):
        return redirect_uri == self.codes[code].redirect_uri

    def authenticate_client(self, request):
        request.client = self.client
        given = b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        return given == f"{self.client.client_id}:{self.client.secret}"

    def save_authorization_code(self, client_id, code, request):
        self.codes[code["code"]] = request

    def validate_code(self, client_id, code, client, request):
        if granted := self.codes.get(code):
            request.user, request.scopes = granted.user, granted.scopes
        return bool(granted)

    def invalidate_authorization_code(self, client_id, code, request):
        del self.codes[code]

    def get_code_challenge(self, code, request):
        return self.codes[code].code_challenge

    def get_code_challenge_method(self, code, request):
        return self.codes[code].code_challenge_method

    def get_authorization_code_scopes(self, client_id, code, redirect_uri, request):
        return self.codes[code].scopes if code in self.codes else []

    def get_authorization_code_nonce(self, client_id, code, redirect_uri, request):
        return self.codes[code].nonce

    def finalize_id_token(self, id_token, token, token_handler, request):
        now = int(time.time())
        claims = id_token | self.get_userinfo_claims(request) | {"iss": self.issuer, "exp": now + 600}
        claims |= {"aud": self.client.client_id, "auth_time": now}
        return jwt.encode({"alg": "RS256", "kid": self.key.kid}, claims, self.key)

    def save_bearer_token(self, token, request):
        self.tokens[token["access_token"]] = request
        self.refresh_tokens[token["refresh_token"]] = request

    def validate_refresh_token(self, refresh_token, client, request):
        """It works while its user is known, and once if it is replaced."""
        granted = self.refresh_tokens.get(refresh_token)
        if self.rotate_refresh_token(request):
            self.refresh_tokens.pop(refresh_token, None)
        request.user = granted and granted.user
        return request.user in self.people

    def get_original_scopes(self, refresh_token, request):
        return ["openid", "profile", "email"]

    def validate_bearer_token(self, token, scopes, request):
        if granted := self.tokens.get(token):
            request.user, request.scopes = granted.user, granted.scopes
        return bool(granted)

    def get_userinfo_claims(self, request):
        return self.people.get(request.user, {}) | {"sub": request.user}


class RunningProvider(ThreadingHTTPServer):
    def __init__(self, tls):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        # Another site than 127.0.0.1, to a browser.
        self.url = f"{'https' if tls else 'http'}://localhost:{self.server_port}"
        self.store = Store(self.url)
        self.protocol = Server(self.store)
        # By path, a function from the reply's JSON to what is sent instead: JSON, text or a status.
        self.spoil = {}

    def register(self, callback, **more):
        client = self.store.client
        client.callback = callback
        return Provider(self.url, client.client_id, client.secret, **more)

    def knows(self, subject, **claims):
        self.store.people[subject] = claims

    def answers(self, address, **form):
        """Where the provider sends the browser, once its form is filled in."""
        return requests.post(address, form, allow_redirects=False).headers["Location"]

    def with_claims(self, reply, key=None, **changes):
        token = jwt.decode(reply["id_token"], self.store.key)
        claims = {name: value for name, value in (token.claims | changes).items() if value is not None}
        return reply | {"id_token": jwt.encode(token.header, claims, key or self.store.key)}

    def reply(self, method, uri, body, headers):
        match urlsplit(uri).path:
            case "/authorize":
                return self._authorize(method, uri, dict(parse_qsl(body)))
            case "/token":
                return self.protocol.create_token_response(uri, method, body, headers)
            case "/userinfo":
                return self.protocol.create_userinfo_response(uri, method, body, headers)
            case "/keys":
                return {}, json.dumps({"keys": [self.store.key.as_dict(private=False)]}), 200
            case "/.well-known/openid-configuration":
                paths = {
                    "issuer": "",
                    "authorization_endpoint": "/authorize",
                    "token_endpoint": "/token",
                    "userinfo_endpoint": "/userinfo",
                    "jwks_uri": "/keys",
                }
                return {}, json.dumps({name: self.url + path for name, path in paths.items()}), 200
        return {}, "", 404

    def _authorize(self, method, uri, form):
        scopes, asked = self.protocol.validate_authorization_request(uri)
        if method == "GET":
            return {"Content-Type": "text/html"}, FORM, 200
        if "deny" in form:
            return {"Location": AccessDeniedError(state=asked["state"]).in_uri(asked["redirect_uri"])}, "", 302
        return self.protocol.create_authorization_response(uri, scopes=scopes, credentials={"user": form["sub"]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers, body, status = self.server.reply(self.command, self.server.url + self.path, sent, dict(self.headers))
        if spoil := self.server.spoil.get(self.path):
            spoilt = spoil(json.loads(body))
            status = spoilt if isinstance(spoilt, int) else status
            body = spoilt if isinstance(spoilt, str) else json.dumps(spoilt)
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        content = (body or "").encode()
        self.send_header("Content-Length", len(content))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def running_provider(tls=None):
    with RunningProvider(tls) as provider:
        threading.Thread(target=provider.serve_forever, args=(0.05,), daemon=True).start()
        yield provider
        provider.shutdown()
