"""Where the demo listens, and the password that it needs off this machine."""

import os
import socket
from ipaddress import ip_address

from ..errors import InputError

PASSWORD_VARIABLE = "PCMORL_DEMO_PASSWORD"


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def password_for(host: str) -> str | None:
    password = os.environ.get(PASSWORD_VARIABLE) or None
    if password is None and not is_loopback(host):
        raise InputError(f"--host {host} opens the demo to other machines: set a password in {PASSWORD_VARIABLE}")
    return password


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host.strip("[]"), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}; choose another --host or --port") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
