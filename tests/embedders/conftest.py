import pytest

from tests.support import backups


@pytest.fixture
def service(service, wide):
    """Servers from `new_server` share its database, which has `wide` from the backup."""
    backups.restore(service, wide.backup)
    return service
