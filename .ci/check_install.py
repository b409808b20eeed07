"""Run by .ci/install in a new environment, in an empty folder."""

import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

package = Path(find_spec("kreinopt").origin).parent
assert package.is_relative_to(Path.cwd().resolve()), package
assert (package / "py.typed").exists()
assert find_spec("problems") is None
tops = {file.parts[0] for file in files("kreinopt")}
assert {top for top in tops if top != ".." and not top.endswith(".dist-info")} == {"kreinopt"}, tops

# A file where each cache folder would go stops even root from writing there.
for folder in {source.parent for source in package.rglob("*.py")}:
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)
    (folder / "__pycache__").touch()
Path("no-cache").touch()
environment = {**os.environ, "XDG_CACHE_HOME": str(Path("no-cache").resolve())}
environment.pop("NUMBA_CACHE_DIR", None)


def kreinopt(*arguments):
    command = [Path(sys.executable).with_name("kreinopt"), *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


print(kreinopt("demo"))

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

from kreinopt.errors import MissingExtraError  # noqa: E402
from kreinopt.kernels import fingerprints_from_smiles  # noqa: E402

try:
    fingerprints_from_smiles(["CCO"])
except MissingExtraError as error:
    assert "pip install" in str(error)
else:
    raise AssertionError("RDKit should not be installed")
print(f"The install works on Python {sys.version.split()[0]}.")
