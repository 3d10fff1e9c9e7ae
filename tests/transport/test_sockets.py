import socket
import tempfile
from pathlib import Path

import pytest
import zmq

from phytostream.errors import InputError
from phytostream.transport.sockets import bind


@pytest.fixture
def path():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths can be too long for a socket
        yield Path(folder, "events")


@pytest.fixture
def listener():
    with zmq.Context() as context, context.socket(zmq.PULL) as pull:
        yield pull


def test_listening_never_replaces_a_file(path, listener):
    path.write_text("results")
    with pytest.raises(InputError, match="is no socket"):
        bind(listener, f"ipc://{path}", None)
    assert path.read_text() == "results"


def test_listening_replaces_a_socket_only_once_its_program_has_gone(path, listener):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(path))
        other.listen()
        with pytest.raises(InputError, match="another program is listening"):
            bind(listener, f"ipc://{path}", None)
    assert bind(listener, f"ipc://{path}", None) == f"ipc://{path}"
