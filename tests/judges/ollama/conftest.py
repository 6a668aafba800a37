import pytest
from judges.ollama.scripted import serving


@pytest.fixture
def ollama(box):
    with serving() as scripted:
        box.env["OLLAMA_HOST"] = scripted.address
        yield scripted
