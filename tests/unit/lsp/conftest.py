import pytest
import pytest_lsp

from tests.support.command import installed, padopt  # noqa: F401
from tests.support.editing import SERVER, Buffer


@pytest_lsp.fixture(config=SERVER, scope="module")
async def client(started: pytest_lsp.LanguageClient):
    """One server for each file of tests, which also shows that a text leaves nothing behind."""
    yield
    await started.shutdown_session()


@pytest.fixture(scope="module")
async def buffer(client):
    return await Buffer.start(client, pytest_lsp.client_capabilities("neovim@v0.11.0"))
