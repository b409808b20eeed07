"""Accuracy on the UCR sets' own splits with the defaults, beside the published figures."""

import time

import pandas as pd

from kreinopt.io import read_dataset
from kreinopt.model_selection import evaluate
from problems.studies._timing import data_folder, run_script


def main(quick: bool = False) -> pd.DataFrame:
    folder = data_folder() / "ucr"
    table = pd.read_csv(folder / "published-accuracies.csv", index_col=0)
    table = table.loc[["GunPoint"]] if quick else table
    for name in table.index:
        start = time.perf_counter()
        (result,) = evaluate(read_dataset(folder / name)).report["results"]
        figures = result["accuracy"], result["majority_baseline"], time.perf_counter() - start
        table.loc[name, ["kreinopt", "majority", "seconds"]] = figures
        print(
            name,
            *(f"{figure:.4f}" for figure in figures),
            "" if result["certified"] else "not certified",
            flush=True,
        )
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(4).to_string())
    print(f"{table['seconds'].sum():.0f} seconds in all")
    return table


if __name__ == "__main__":
    run_script(main)
