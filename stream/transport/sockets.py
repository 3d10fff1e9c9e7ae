"""Binding and connecting: loopback by default, and CURVE with listed clients anywhere else."""

import os
import re
import socket as system_socket
import stat
import threading
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import zmq
from zmq.utils import z85

from ..errors import InputError

SERVER = "server"
CLIENTS = "clients"


def full_endpoint(endpoint: str) -> str:
    """A ZeroMQ endpoint from one that may lack its transport or its host."""
    if endpoint.startswith("ipc://"):
        return endpoint
    found = re.fullmatch(r"(?:tcp://)?(?:([^/;]*):)?(\d{1,5}|\*)", endpoint.strip())
    if not found or (found[2] != "*" and int(found[2]) > 65_535):
        raise InputError(f"{endpoint}: not an endpoint; write it like tcp://127.0.0.1:5555")
    return f"tcp://{'127.0.0.1' if found[1] in (None, '', 'localhost') else found[1]}:{found[2]}"


def check_exposure(endpoint: str, keys: Path | None) -> None:
    """Refuse an endpoint that other machines could reach without a key."""
    if keys is not None or endpoint.startswith("ipc://"):
        return
    with suppress(ValueError):
        if ip_address(full_endpoint(endpoint)[6:].rpartition(":")[0].strip("[]")).is_loopback:
            return
    raise InputError(
        f"{endpoint}: other machines can reach this address, so it needs CURVE; "
        "make keys with `phytostream keys DIR` and pass --keys DIR"
    )


def bind(socket: zmq.Socket, endpoint: str, keys: Path | None) -> str:
    """Bind, and return the endpoint with its port. With `keys`, call `admit_clients` first."""
    address = full_endpoint(endpoint)
    check_exposure(address, keys)
    if address.startswith("ipc://"):
        _check_replaceable(address.removeprefix("ipc://"))
    if keys is not None:
        socket.curve_publickey, socket.curve_secretkey = _load(keys / f"{SERVER}.key_secret")
        socket.curve_server = True
        socket.zap_domain = b"phytostream"
        socket.zap_enforce_domain = True  # with no one to ask about a client, refuse it
    _tune(socket, address)
    try:
        socket.bind(address)
    except zmq.ZMQError as error:
        raise InputError(f"{endpoint}: {zmq.strerror(error.errno or 0)}; choose another address") from None
    return socket.getsockopt_string(zmq.LAST_ENDPOINT)


def connect(socket: zmq.Socket, endpoint: str, keys: Path | None) -> None:
    """`keys` is a client's folder, or the folder from `make_keys` if it has just one client."""
    address = full_endpoint(endpoint)
    if keys is not None:
        secrets = [*keys.glob("client.key_secret")] or [*keys.glob(f"{CLIENTS}/*/client.key_secret")]
        if len(secrets) != 1:
            raise InputError(f"{keys}: not one client's keys; give a folder from within KEYS/{CLIENTS}/")
        socket.curve_publickey, socket.curve_secretkey = _load(secrets[0])
        socket.curve_serverkey, _ = _load(secrets[0].with_name(f"{SERVER}.key"))
    _tune(socket, address)
    try:
        socket.connect(address)
    except zmq.ZMQError as error:
        raise InputError(f"{endpoint}: {zmq.strerror(error.errno or 0)}; check the address") from None


def admit_clients(context: zmq.Context, keys: Path) -> None:
    """Answer ZeroMQ's authentication requests (RFC 27) until the context ends."""
    allowed = {z85.decode(_load(path)[0]) for path in keys.glob(f"{CLIENTS}/*/client.key")}
    if not allowed:
        raise InputError(f"{keys}: no client keys there; make them with `phytostream keys {keys}`")
    requests = context.socket(zmq.REP)
    requests.bind("inproc://zeromq.zap.01")

    def answer() -> None:
        with requests, suppress(zmq.ContextTerminated):
            while True:
                version, request, _, _, _, mechanism, *credentials = requests.recv_multipart()
                status = b"200" if mechanism == b"CURVE" and credentials[0] in allowed else b"400"
                requests.send_multipart([version, request, status, b"", b"", b""])

    threading.Thread(target=answer, name="authenticator", daemon=True).start()


def make_keys(directory: Path, clients: list[str]) -> list[Path]:
    """Make the keys that `directory` lacks, and return the clients' folders. No key is ever replaced."""
    from zmq.auth import create_certificates

    for name in clients:
        if not re.fullmatch(r"\w[\w .-]*", name):
            raise InputError(f"{name}: cannot name a folder; use letters, digits, - and _")
    folders = [directory / CLIENTS / name for name in clients]
    umask = os.umask(0o077)
    try:
        for folder, name in [(directory, SERVER), *((folder, "client") for folder in folders)]:
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / f"{name}.key_secret").exists():
                create_certificates(folder, name)
            (folder / f"{SERVER}.key").write_bytes((directory / f"{SERVER}.key").read_bytes())
    finally:
        os.umask(umask)
    return folders


def _check_replaceable(path: str) -> None:
    """ZeroMQ deletes whatever is at an ipc:// path. Allow that only for a socket that a dead run left."""
    try:
        mode = os.lstat(path).st_mode
    except OSError:  # nothing is there, or binding will say what is wrong
        return
    if not stat.S_ISSOCK(mode):
        raise InputError(f"ipc://{path}: a file or folder is there, which is no socket; choose another path")
    with system_socket.socket(system_socket.AF_UNIX) as probe, suppress(OSError):
        probe.settimeout(1)
        probe.connect(path)
        raise InputError(f"ipc://{path}: another program is listening there; choose another path")


def _load(path: Path) -> tuple[bytes, bytes]:
    from zmq.auth import load_certificate

    try:
        public, secret = load_certificate(path)
        if len(public) != 40 or (path.suffix == ".key_secret" and len(secret or b"") != 40):
            raise ValueError(path)
    except (OSError, ValueError):
        raise InputError(f"{path}: no key there; make keys with `phytostream keys DIR`") from None
    return public, secret or b""


def _tune(socket: zmq.Socket, address: str) -> None:
    socket.ipv6 = "[" in address
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 5  # a pulled cable
