"""The first provisional answer of a large table."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.ensemble.glance import glance_at_rows
from engplvm.matrix import Matrix
from engplvm.runtime.tasks import execute
from engplvm.specs import parse_spec
from tests.ensemble.searches import data_of


def first_answer(values, **fields):
    """After the job's first task."""
    data = TrainingData(Matrix(values), [f"c{i}" for i in range(values.shape[1])])
    search = jobs.start_search(parse_spec(fields), data)
    task = search.ask()[0]
    search.tell(task.key, execute(task, data))
    return search.status.provisional


@pytest.mark.parametrize("kind", ["gaps", "sparse"])
def test_one_task_gives_a_dim_and_an_embedding(kind):
    rng = np.random.default_rng(0)
    latents = rng.normal(size=(2000, 2))
    values = latents @ rng.normal(size=(2, 300)) + rng.normal(size=(2000, 300))
    values[:, 0] = 7
    if kind == "gaps":
        answer = first_answer(np.where(rng.random(values.shape) < 0.1, np.nan, values))
    else:
        answer = first_answer(sparse.csr_array(np.floor(values.clip(0))))
    assert 2 <= answer["best"]["dim"] <= (2 if kind == "gaps" else 4)  # zeros bend the table
    assert sum(answer["dimension_posterior"].values()) == pytest.approx(1)
    pair = answer["embedding"]["latent"], latents[answer["embedding"]["rows"]]
    assert LinearRegression().fit(*pair).score(*pair) > 0.9


def test_it_keeps_to_the_dims_that_were_asked_for():
    values = np.random.default_rng(0).normal(size=(1000, 10))
    assert first_answer(values, dims=[7])["dimension_posterior"] == {"7": pytest.approx(1)}


def glance(values):
    return glance_at_rows(data_of(values))


def test_it_sees_plain_factors():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 30))
    assert round(glance(values + 0.3 * rng.normal(size=values.shape)).dim) == 3


def test_a_sample_whose_rows_are_nearly_all_alike_still_gives_an_answer():
    values = np.zeros((100_000, 4))
    values[:20] = np.random.default_rng(0).normal(size=(20, 4))
    seen = glance(values)
    assert seen.dim >= 1
    assert np.isfinite(seen.latent).all()
