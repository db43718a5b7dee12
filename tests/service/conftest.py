import pytest

from tests.service.harness import QUICK_ENSEMBLE, QUICK_MCMC, curve_csv


@pytest.fixture(scope="session")
def dataset(service):
    return service.upload(curve_csv())


@pytest.fixture(scope="session")
def ensemble_job(service, dataset):
    job = service.submit(dataset_id=dataset, label="side", **QUICK_ENSEMBLE)
    service.result(job)
    return job


@pytest.fixture(scope="session")
def mcmc_job(service, dataset):
    job = service.submit(dataset_id=dataset, **QUICK_MCMC)
    service.result(job)
    return job
