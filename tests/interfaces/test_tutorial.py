import re
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial.md"


def test_the_tutorial_runs_and_its_claims_hold(service, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ENGPLVM_URL", service.url)
    monkeypatch.setenv("ENGPLVM_TOKEN", service.token)
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)), names)
    assert abs(names["filled"] - names["new"]["flavanoids"].iloc[0]) < 3 * names["sd"]
    assert (names["oddest"], names["answers"].outlier_columns[1][0]) == (1, "alcohol")
    assert names["accuracy"] >= 0.9
    assert len(list(tmp_path.glob("*.svg"))) == 3
