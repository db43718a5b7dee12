import pytest

from tests.service.harness import Service

SLOWEST_FIRST = ["service", "interfaces", "ensemble", "web", "prediction", "mcmc"]


def pytest_collection_modifyitems(items):
    """Quick files come last, so that parallel workers end together."""
    ranks = {folder: rank for rank, folder in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """A real `engplvm serve` with two workers, at `.url` with `.token`. Tests share it."""
    with Service(tmp_path_factory.mktemp("service"), "--workers", 2) as running:
        yield running
