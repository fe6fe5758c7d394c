import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from onefit import AutoClassifier, AutoRegressor, Ridge
from onefit.runtime.errors import InputError
from onefit.study import model_file
from onefit.study.model_file import load, save
from tests.study.stored_models import STORED, answers


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return pd.DataFrame({"dict": rng.normal(size=40), "array": rng.choice(["a", "é"], 40)})


@pytest.fixture(scope="module")
def model(rows):
    return AutoRegressor(learners="linear").fit(rows, rows["dict"] + (rows["array"] == "a"))


@pytest.fixture
def path(model, tmp_path):
    save(model, tmp_path / "model.onefit")
    return tmp_path / "model.onefit"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def test_a_loaded_model_predicts_the_same(model, path, rows):
    np.testing.assert_array_equal(load(path).predict(rows), model.predict(rows))
    labels = np.where(rows["dict"] > 0, "up", "down")
    classifier = AutoClassifier(learners="knn").fit(rows, labels)
    save(classifier, path)
    np.testing.assert_array_equal(load(path).predict_proba(rows), classifier.predict_proba(rows))
    assert load(path).predict(rows).tolist() == classifier.predict(rows).tolist()


@pytest.mark.parametrize("stored", sorted(STORED.glob("*.onefit")), ids=lambda path: path.stem)
def test_files_of_every_format_version_still_predict_the_same(stored):
    wanted = np.loadtxt(stored.with_suffix(".txt"))
    np.testing.assert_allclose(answers(load(stored)), wanted, rtol=1e-5, atol=1e-6)


def test_this_version_has_a_stored_file():
    assert list(STORED.glob(f"v{model_file.VERSION}-*.onefit"))


def test_every_truncation_and_changed_byte_is_an_error_or_harmless(model, path, rows, rng):
    whole = path.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="damaged"):
            load(path)
    for at in rng.integers(0, len(whole), 100):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        try:
            found = load(path)
        except InputError:
            continue
        np.testing.assert_array_equal(found.predict(rows), model.predict(rows))


def test_arrays_that_do_not_fit_together_are_damage(path, tmp_path):
    whole = path.read_bytes()
    np.save(tmp_path / "other.npy", np.zeros((7, 7)))
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
    refused = 0
    for name in names:
        path.write_bytes(whole)
        rewrite(path, name, lambda _: (tmp_path / "other.npy").read_bytes())
        try:
            load(path).predict(pd.DataFrame({"dict": [1.0], "array": ["a"]}))
        except InputError as error:
            refused += "damaged" in str(error)
    assert refused >= 3


@pytest.mark.parametrize("part", ["classes", "rarity"])
def test_damage_that_one_blank_row_would_hide(rows, tmp_path, part):
    texts = pd.DataFrame({"note": [f"the red fox number {i} ran far {i % 7}" for i in range(40)]})
    model = AutoClassifier(learners="knn" if part == "rarity" else "logistic")
    model.fit(rows.join(texts), rows["dict"] > 0)
    if part == "classes":
        model._model.members[0].learner.estimator.classes_ = None
    else:
        model._features.terms["note"].rarity = np.ones(1)
    save(model, tmp_path / "model.onefit")
    with pytest.raises(InputError, match="damaged"):
        load(tmp_path / "model.onefit")


def test_a_newer_version_says_so(path):
    rewrite(path, "model.json", lambda text: json.dumps({**json.loads(text), "version": 999}))
    with pytest.raises(InputError, match="newer onefit"):
        load(path)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_pickle(path, tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "trap.npy", np.array([trap]))
    rewrite(path, "0.npy", lambda _: (tmp_path / "trap.npy").read_bytes())
    (tmp_path / "pickled").write_bytes(pickle.dumps(trap))
    for file in (path, tmp_path / "pickled"):
        with pytest.raises(InputError, match="not a onefit model"):
            load(file)
    assert not trap.path.exists()


def test_a_failed_save_leaves_the_earlier_file(model, path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        save(model, path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_other_estimators_are_sent_to_pickle(tmp_path):
    with pytest.raises(InputError, match="pickle"):
        save(Ridge(), tmp_path / "model.onefit")
