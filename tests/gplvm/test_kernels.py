"""Kernels' declared traits are true, and a new kernel needs only its class and its name."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import special_ortho_group

from engplvm import jobs
from engplvm.data import TrainingData
from engplvm.gplvm.kernel_names import BASE_KERNELS
from engplvm.gplvm.kernels import kernel_named
from engplvm.gplvm.member import Member
from engplvm.gplvm.member.framework import gpflow
from engplvm.matrix import Matrix
from engplvm.runtime.local import run_search
from engplvm.specs import parse_spec
from tests.gplvm.fits import KERNELS, curve, random_fit


@pytest.mark.parametrize("name", [*KERNELS, "linear+linear", "linear*linear", "rbf+matern32"])
def test_declared_traits_are_true(name):
    kernel, (x, z) = kernel_named(name), np.random.default_rng(0).normal(size=(2, 5, 3))
    k, turn = kernel.covariance(x, z), special_ortho_group.rvs(3, random_state=0)
    assert kernel.shift_invariant == np.allclose(kernel.covariance(x + 1, z + 1), k)
    assert kernel.rotation_invariant == np.allclose(kernel.covariance(x @ turn, z @ turn), k)
    assert kernel.is_linear == np.allclose(kernel.covariance(3 * x, z), 3 * k)
    if kernel.gpflow_name:
        np.testing.assert_allclose(getattr(gpflow.kernels, kernel.gpflow_name)()(x, z), k)


def test_the_docs_new_kernel_serves_a_member_and_a_job(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "members.md").read_text()
    [source] = [code for code in re.findall(r"```python\n(.*?)```", page, re.S) if "Radial" in code]
    (tmp_path / "cauchy.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(BASE_KERNELS, "cauchy", "cauchy:Cauchy")

    values, fit = random_fit("cauchy")
    stock = gpflow.kernels.RationalQuadratic(fit.signal[0], fit.lengthscales[0] / 2**0.5, alpha=1)
    np.testing.assert_allclose(Member(values, fit).kernel(fit.mean), stock(fit.mean))

    truth, values, _ = curve()
    data = TrainingData(Matrix(values), list("abcdef"))
    spec = parse_spec({"dims": [1], "kernels": ["Cauchy"], "starts": ["isomap"], "iterations": 30})
    outcome = run_search(jobs.start_search(spec, data), data)
    assert outcome["result"]["best"]["kernel"] == "cauchy"
    latents = jobs.open_model(outcome).predict(values).latent
    assert abs(np.corrcoef(latents[:, 0], truth)[0, 1]) > 0.95
