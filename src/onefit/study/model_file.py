"""The model file: a zip of one JSON document and plain arrays. Loading it runs no code."""

import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from onefit import __version__
from onefit.auto import AutoClassifier, AutoRegressor
from onefit.data import limits
from onefit.data.arrays import read_member
from onefit.data.paths import existing, replacing
from onefit.runtime.errors import InputError
from onefit.study.model import StudyModel

VERSION = 1
_FORMAT = "onefit model"
_DOCUMENT = "model.json"
_LARGEST_DOCUMENT = 500_000_000

Model = StudyModel | AutoClassifier | AutoRegressor
_KINDS: dict[str, Any] = {
    "study": StudyModel,
    "classifier": AutoClassifier,
    "regressor": AutoRegressor,
}


def save(model: Model, path: str | os.PathLike) -> None:
    """Write a study's model or a fitted `Auto*`. An earlier file stays whole until this one is.

    The file holds training rows, so share it only as you would share the data.
    """
    kind = next((name for name, known in _KINDS.items() if type(model) is known), None)
    if kind is None:
        raise InputError(
            "save takes study.model, an AutoClassifier or an AutoRegressor, not a "
            f"{type(model).__name__}. Use pickle for other estimators."
        )
    arrays: list[np.ndarray] = []
    state = _encode(model.to_state(), arrays)
    document = {"format": _FORMAT, "version": VERSION, "onefit": __version__, "kind": kind}
    with replacing(Path(path).expanduser()) as (draft,), zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps({**document, "state": state}, allow_nan=False)
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, array, allow_pickle=False)


def load(path: str | os.PathLike) -> Any:
    """The model that `save` or `onefit fit` wrote, by this release or any earlier one."""
    path = existing(path)
    if path.is_dir():
        path = existing(path / "model.onefit")
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                document = _document(archive, path.name)
                state = _decode(document["state"], archive, {})
            model = _KINDS[document["kind"]].from_state(state)
            _try_out(model if isinstance(model, StudyModel) else StudyModel.around(model))
            return model
        except _Refusal as refusal:
            raise InputError(str(refusal)) from None
        except MemoryError:
            raise
        except Exception as error:  # Damage can surface as nearly any error.
            raise InputError(
                f"{path.name} is damaged, or is not a onefit model file. Fit the model again."
            ) from error


class _Refusal(Exception):
    """The file is a model, but not one that this release should read."""


def _try_out(model: StudyModel) -> None:
    """Predict two blank rows, so that parts which do not fit together fail now and not in use."""
    columns = model.schema.columns
    if columns is None:
        model.predict(np.zeros((2, model.schema.width or 0)))
    else:
        model.predict({column.name: [None, None] for column in columns.used})


def _document(archive: zipfile.ZipFile, source: str) -> dict[str, Any]:
    size = sum(member.file_size for member in archive.infolist())
    if size > 2 * limits.UNPACKED_BYTES or archive.getinfo(_DOCUMENT).file_size > _LARGEST_DOCUMENT:
        raise _Refusal(f"{source} unpacks to more than any model needs.")
    document = json.loads(archive.read(_DOCUMENT))
    if document["format"] != _FORMAT or document["version"] < 1:
        raise ValueError("another format")
    if document["version"] > VERSION:
        raise _Refusal(
            f"{source} was written by a newer onefit, in version {document['version']} of the "
            f"format. This one reads up to version {VERSION}: upgrade onefit."
        )
    return document


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON in which every object is a tag, so that no key of a user's can be taken for one."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            return {"objects": _encode(value.ravel().tolist(), arrays), "shape": value.shape}
        if not any(value is array for array in arrays):
            arrays.append(value)
        return {"array": next(at for at, array in enumerate(arrays) if value is array)}
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(f"A model file cannot hold a {type(value).__name__}. Use pickle instead.")


def _decode(value: Any, archive: zipfile.ZipFile, arrays: dict[int, np.ndarray]) -> Any:
    match value:
        case list():
            return [_decode(item, archive, arrays) for item in value]
        case {"dict": items}:
            return {key: _decode(item, archive, arrays) for key, item in items.items()}
        case {"array": int(number)}:
            if number not in arrays:
                arrays[number] = read_member(archive, f"{number}.npy")
            return arrays[number]
        case {"objects": items, "shape": shape}:
            return np.fromiter(_decode(items, archive, arrays), object).reshape(shape)
        case {"float": text}:
            return float(text)
        case dict():
            raise ValueError("an unknown tag")
    return value
