import pytest

from engplvm import InputError, saved
from engplvm.saved import SavedModel, read_model

MODEL = SavedModel({"kind": "ensemble", "result": {"summary": "Flat."}, "model": {}}, {"seed": 0})


def test_every_flipped_bit_and_every_cut_is_caught(tmp_path):
    path, content = tmp_path / "wines.engplvm", MODEL.to_bytes()
    MODEL.write(path)
    assert read_model(path) == MODEL
    whole = int.from_bytes(content)
    flipped = [(whole ^ 1 << bit).to_bytes(len(content)) for bit in range(8 * len(content))]
    for damaged in [*flipped, *(content[:end] for end in range(len(content))), content + b"\0"]:
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"wines\.engplvm .*damaged"):
            read_model(path)


def test_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(saved, "FORMAT", saved.FORMAT + 1)
        MODEL.write(tmp_path / "model")
    with pytest.raises(InputError, match="newer version"):
        read_model(tmp_path / "model")
