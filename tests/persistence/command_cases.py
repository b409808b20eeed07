"""Models from `kreinopt fit`, one for each kind of input, with what `kreinopt predict` made of new samples.

`python -m tests.persistence.command_cases FOLDER` writes the fixtures that FOLDER lacks, as `model_cases` does.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx
import numpy as np

from tests.persistence.model_cases import NAMES, distances, graphs, meshes, named, similarities

# The files that fit and predict read, and fit's options.
COMMANDS = {
    "matrix": (["K.csv"], ["--method", "sparse"]),
    "distances": (["D.csv"], ["--dissimilarity"]),
    "nearest": (["D.csv"], ["--squared", "--method", "nn"]),
    "stack": (["K.csv", "E.csv"], ["--method", "askf-static", "--set", "C=1"]),
    "distance_stack": (["D.csv", "R.csv"], ["--dissimilarity", "--method", "averagemkl"]),
    "graphs": (["graphs"], ["--max-length", "2"]),
    "meshes": (["meshes"], ["--functions", "mean_geodesic,long_axis", "--node-sigma", "0.5", "--no-cache"]),
}


def write_inputs(folder):
    """The training files in folder/train, and the new ones in folder/new."""
    for k, part in enumerate([folder / "train", folder / "new"]):
        for name in "graphs", "meshes":
            (part / name).mkdir(parents=True)
        K, D = named(*similarities())[k], named(*distances())[k]
        for name, matrix in {"K": K, "D": D, "E": np.exp(-D / 4), "R": np.sqrt(D)}.items():
            matrix.rename(index=lambda row: f"new{row}" if k else row).to_csv(part / f"{name}.csv")  # noqa: B023
        for row, (graph, mesh) in enumerate(zip(graphs()[k], meshes()[k], strict=True)):
            nx.write_graphml(nx.Graph(list(graph.edges)), part / "graphs" / f"s{row}.graphml")
            mesh.export(part / "meshes" / f"s{row}.off")
    lines = "".join(f"s{row},{name}\n" for row, name in enumerate(NAMES))
    (folder / "labels.csv").write_text(f"sample,class\n{lines}", encoding="utf-8")


def predict_arguments(name, model, folder):
    inputs = [str(folder / "new" / file) for file in COMMANDS[name][0]]
    return ["predict", str(model), *inputs, "--json", *(["--no-cache"] if name == "meshes" else [])]


def _kreinopt(*arguments):
    command = [sys.executable, "-m", "kreinopt", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary:
        write_inputs(folder := Path(temporary))
        for name, (files, options) in COMMANDS.items():
            if not (model := target / f"{name}.kreinopt").exists():
                inputs = [folder / "train" / file for file in files]
                _kreinopt("fit", *inputs, "--labels", folder / "labels.csv", *options, "-o", model)
                report = json.loads(_kreinopt(*predict_arguments(name, model, folder)))
                model.with_suffix(".json").write_text(json.dumps(report["predictions"]) + "\n")
