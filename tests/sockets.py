"""Keeps the tests on this machine. Fixtures of a wider scope, which fetch the models, are set up before it applies."""

import socket
from ipaddress import ip_address

import pytest


def is_local(host):
    try:
        address = ip_address(host.decode() if isinstance(host, bytes) else host)
    except ValueError:
        return host in (None, "", "localhost", b"localhost", socket.gethostname())
    return address.is_loopback or address.is_unspecified


@pytest.fixture(autouse=True)
def only_local_sockets(monkeypatch):
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def local_connect(self, address):
        if isinstance(address, tuple) and not is_local(address[0]):
            raise ConnectionRefusedError(f"A test may not connect to {address[0]}.")
        return connect(self, address)

    def local_look_up(host, *args, **kwargs):
        if not is_local(host):
            raise socket.gaierror(socket.EAI_NONAME, f"A test may not look up {host}.")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket.socket, "connect", local_connect)
    monkeypatch.setattr(socket, "getaddrinfo", local_look_up)
