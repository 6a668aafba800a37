import socket

import pytest
from judges.api.scripted import addresses, serving


@pytest.fixture
def server(box):
    with serving() as scripted:
        box.env |= addresses(scripted.address)
        yield scripted


@pytest.fixture
def closed_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"
