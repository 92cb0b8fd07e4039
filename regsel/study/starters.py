"""Configs to start from: the shipped ones, and studies that imitate a user's data."""

import io
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import regsel
from regsel.core.arrays import Floats
from regsel.core.batch import DataBatch
from regsel.core.errors import InputError
from regsel.core.text import csv_value, printable, write_csv
from regsel.engines.base import Effort
from regsel.engines.choice import make_engine
from regsel.inference.estimates import estimate
from regsel.methods.base import run_method
from regsel.methods.registry import parse_method
from regsel.study.yamlfile import read_yaml, to_yaml

if TYPE_CHECKING:
    from regsel.design.design import Design

_PACKAGE = Path(regsel.__file__).parent
# Inside the package in a wheel, and beside it in a checkout.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
_LIKE_BUDGET = 2e9


def shipped_files(path: Path) -> dict[Path, str]:
    """The shipped config of that name, or else the general starter, with its data files and its plugin."""
    source = CONFIGS / f"{path.stem}.yaml"
    source = source if source.exists() else CONFIGS / "starter.yaml"
    files = {path: source.read_text(encoding="utf-8")}
    if (plugin := source.with_suffix(".py")).exists():
        files[path.with_suffix(".py")] = plugin.read_text(encoding="utf-8")
    config = read_yaml(source)
    for name in (config[key] for key in ("design", "reference") if key in config):
        files[path.parent / name] = (CONFIGS / name).read_text(encoding="utf-8")
    return files


def lookalike_files(path: Path, design: "Design", source: str) -> dict[Path, str]:
    """A study on the design's own X, under three truths fitted to its y, and the file of that X."""
    if not len(design.terms):
        raise InputError(f"{source} has no usable column besides the response.")
    X, y = design.X, design.data[:, -1]
    n, m = X.shape
    batch = DataBatch(design.data[None], design.terms, triangle=design.triangle[None])
    roomy = m <= n / 2
    truths = {
        "sparse": "BIC" if roomy else "EBIC",
        "dense": "full" if roomy else "forward:alpha=0.2",
        "shrunken": "lasso",
    }
    names = [csv_value(name) for name in design.column_names]
    cases, residuals = [], []
    for label, method in truths.items():
        fits = run_method(parse_method(method), make_engine("fast", batch, Effort(_LIKE_BUDGET)))
        slopes = estimate(batch, fits).slopes[0]
        residuals.append(y - y.mean() - (X - X.mean(axis=0)) @ slopes)
        sigma = np.sqrt(residuals[-1] @ residuals[-1] / max(n - 1 - np.count_nonzero(slopes), 1))
        if label == "sparse" and sigma < 1e-9 * y.std():
            raise InputError(
                f"{design.response} is an exact function of the other columns: it has no noise to imitate."
            )
        beta = {name: _rounded(slope) for name, slope in zip(names, slopes, strict=True) if slope}
        cases.append({"label": label, "sigma": _rounded(sigma), "beta": beta})
    data_path = path.with_name(f"{path.stem}-design.csv")
    config = {
        "design": data_path.name,
        "read": {"header": 1, "x": names},
        "noise": _noise_like(residuals[0]),
        "N": 200,
        "methods": [
            *(["BIC", "AIC", "BWE"] if roomy and m <= 40 else ["EBIC", "forward"]),
            "stepwise",
            "lasso",
            "oracle",
        ],
        "metrics": ["test_error", "coverage"],
        "cases": cases,
    }
    origins = ", ".join(f"{label} from {method}" for label, method in truths.items())
    story = (
        f"Which method can be trusted on data like {Path(source).name}? X is that file's, and "
        f"{design.response} is drawn anew in each trial. A truth that one method chose would flatter that "
        f"method, so there are three: {origins}. "
        "Each sigma comes from that fit's residuals, and the noise's shape from the sparse fit's."
    )
    comment = "".join(f"# {line}\n" for line in textwrap.wrap(printable(story), 98))
    data = io.StringIO()
    write_csv(data, design.column_names, X.tolist())
    return {
        path: comment + to_yaml(config),
        data_path: data.getvalue(),
    }


def write_files(files: dict[Path, str]) -> None:
    """Nothing is written if a file with other contents is in the way."""
    for path, text in files.items():
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(
                f"{path} exists, and regsel init never overwrites. Move it, or choose another name."
            )
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def _noise_like(residuals: Floats) -> str:
    z = residuals / residuals.std()
    if (z**3).mean() > 1:
        return "skewed"
    return "t3" if (z**4).mean() > 6 else "normal"


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
