"""Uses a plain install, without extras. Run it with that environment's Python, in an empty folder."""

import json
import subprocess
import sys
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "__pycache__")
    return {path.relative_to(folder) for path in paths}


package = Path(find_spec("kreinopt").origin).parent
assert package.is_relative_to(sys.prefix), package
assert contents(package) == contents(Path(__file__).parents[1] / "kreinopt")
assert find_spec("problems") is None
tops = {file.parts[0] for file in files("kreinopt")}
assert {top for top in tops if top != ".." and not top.endswith(".dist-info")} == {"kreinopt"}, tops


def kreinopt(*arguments):
    command = [Path(sys.executable).with_name("kreinopt"), *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


# A spreadsheet's CSV files: semicolons, decimal commas, a byte-order mark, and names in another order.
points = np.random.default_rng(0).normal(size=(50, 2)) + np.resize([2, -2], 50)[:, None]
names, labels = [f"s{i:02}" for i in range(50)], np.resize(["007", "NA"], 50)
table = pd.DataFrame(np.tanh(points @ points[:40].T / 4 - 0.5), names, names[:40])
style = {"sep": ";", "decimal": ",", "encoding": "utf-8-sig", "lineterminator": "\r\n"}
table[:40].to_csv("train.csv", float_format="%.4f", **style)
table.iloc[40:, ::-1].to_csv("new.csv", float_format="%.4f", **style)
pd.DataFrame({"name": names, "label": labels})[39::-1].to_csv("labels.csv", index=False, **style)
kreinopt("fit", "train.csv", "--labels", "labels.csv", "-o", "model.kreinopt")
predictions = json.loads(kreinopt("predict", "model.kreinopt", "new.csv", "--json"))["predictions"]
assert [(row["sample"], row["label"]) for row in predictions] == list(zip(names, labels, strict=True))[40:]

# pip removes only what it installed and Python's own bytecode. Anything else would stay behind.
assert [path for path in package.rglob("__pycache__/*") if path.suffix != ".pyc"] == []

from kreinopt.errors import MissingExtraError  # noqa: E402
from kreinopt.kernels import fingerprints_from_smiles  # noqa: E402

try:
    fingerprints_from_smiles(["CCO"])
except MissingExtraError as error:
    assert "pip install" in str(error)
else:
    raise AssertionError("RDKit should not be installed")
print(f"The install works on Python {sys.version.split()[0]}.")
