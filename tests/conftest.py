import pytest

from tests.service.harness import Service


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A real `engplvm serve` with two workers, at `.url` with `.token`. Tests share it."""
    with Service(tmp_path_factory.mktemp("service"), "--workers", 2) as running:
        yield running
