"""Secrets that must be read again, and so cannot be stored as digests. The database never holds the key."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from secrets import token_bytes

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings
from django.utils.crypto import salted_hmac

from patients.audit.chain import signatures

_NONCE_BYTES = 12


class Unreadable(Exception):
    """It was encrypted with a secret key that this host lacks, or has been changed."""


def encrypt(secret: bytes, owner: str) -> str:
    """`owner` says what it is and whose, so that it cannot be copied to another's row."""
    signatures.require_key()
    nonce = token_bytes(_NONCE_BYTES)
    return urlsafe_b64encode(nonce + _cipher(settings.SECRET_KEY).encrypt(nonce, secret, owner.encode())).decode()


def decrypt(stored: str, owner: str) -> bytes:
    for key in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
        with suppress(InvalidTag, ValueError):
            data = urlsafe_b64decode(stored)
            return _cipher(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], owner.encode())
    raise Unreadable


def _cipher(secret_key: str) -> AESGCM:
    # What is stored can be read only with this very text.
    return AESGCM(salted_hmac("ccqa stored secrets", "1", secret_key, algorithm="sha256").digest())
