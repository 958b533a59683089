import pytest
from serving import with_service


@pytest.fixture(scope="module")
def shared_app(tmp_path_factory):
    with with_service(tmp_path_factory.mktemp("app")) as app:
        yield app


@pytest.fixture
def app(shared_app):
    """One server for a whole file, with no conversation and no script left by another test."""
    for heading in shared_app.services.chats.store.headings():
        shared_app.services.chats.delete(heading.id)
    shared_app.says.clear()
    shared_app.service.calls.clear()
    return shared_app
