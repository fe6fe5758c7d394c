"""`onefit fit`: run a study, write its folder and print its result."""

import json
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from time import perf_counter
from typing import Any

from onefit.cli.printing import say, wrapped
from onefit.cli.progress import showing_progress
from onefit.data.examples import Example
from onefit.data.options import as_list
from onefit.data.paths import existing, replacing, require_writable
from onefit.runtime.errors import InputError
from onefit.runtime.progress import stage

# The report takes about this share of a time budget, and on a short one, these seconds.
_REPORT_SHARE, _REPORT_SECONDS = 0.2, 3.0


def run(
    data: str | None,
    example: str | None,
    out: str | None,
    no_report: bool,
    no_model: bool,
    no_group: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """`settings` are keywords of `fit_study`."""
    start = perf_counter()
    if (data is None) == (example is None):
        raise InputError("Give either a file or folder of data, or --example digits.")
    if no_group and settings["group"] is not None:
        raise InputError("Give either --group or --no-group.")
    settings["group"] = False if no_group else settings["group"]
    settings["ignore"] = as_list(settings["ignore"])
    named = (data, settings["labels"], settings["test"], settings["test_labels"])
    inputs = [existing(name) for name in named if name is not None]
    folder = Path(out).expanduser() if out else _new_folder(example or inputs[0].resolve().name)
    left_out = {"model.onefit": no_model, "report.html": no_report}
    names = [name for name in _WRITERS if not left_out.get(name)]
    require_writable([folder / name for name in names], inputs)
    with showing_progress():
        from onefit.study import fit_study

        if (budget := settings["time_budget"]) and budget > 0:
            for_report = 0 if no_report else max(_REPORT_SHARE * budget, _REPORT_SECONDS)
            spent = perf_counter() - start + for_report
            settings["time_budget"] = max(budget / 10, budget - spent)
        study = fit_study(Example(example) if example else data, **settings)
        folder.mkdir(parents=True, exist_ok=True)
        with stage("Writing the results"), replacing(*(folder / name for name in names)) as drafts:
            for name, draft in zip(names, drafts, strict=True):
                _WRITERS[name](study, draft)
    say(_summary(study) if as_json else wrapped(str(study)), sys.stdout)
    say(f"\nWrote {', '.join(names)} in {folder}", sys.stderr if as_json else sys.stdout)
    for name in _WRITERS:
        if name not in names and (folder / name).exists():
            say(f"{folder / name} is from an earlier run.")


def _new_folder(source: str) -> Path:
    """Named after the data, and never that of an earlier run."""
    stem = source.split(".")[0] or "data"
    folders = (Path(f"{stem}-onefit" + (f"-{n}" if n > 1 else "")) for n in count(1))
    return next(folder for folder in folders if not folder.exists())


def _summary(study: Any) -> str:
    return json.dumps(study.summary(), indent=2, allow_nan=False)


def _write_model(study: Any, path: Path) -> None:
    from onefit.study.model_file import save

    save(study.model, path)


def _write_report(study: Any, path: Path) -> None:
    from onefit.report import render

    path.write_text(render(study), encoding="utf-8", errors="replace")


_WRITERS: dict[str, Callable[[Any, Path], object]] = {
    "model.onefit": _write_model,
    "summary.json": lambda study, path: path.write_text(_summary(study) + "\n", encoding="utf-8"),
    "heldout.csv": lambda study, path: study.write_heldout(path),
    "report.html": _write_report,
}
