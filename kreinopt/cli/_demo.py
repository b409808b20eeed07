"""kreinopt demo and kreinopt solvers, the commands that take no input."""

from kreinopt import solvers as backends
from kreinopt import studies
from kreinopt.cli._options import Json, Quiet
from kreinopt.cli._output import number, print_json, print_table, working

_METHODS = {
    "krein": "Kreĭn SVM",
    "sparse": "sparse Kreĭn SVM",
    "lp": "LP-SVM",
    "askf": "ASKF, fusing paths of 0, 1 and 2 edges",
}


def demo(as_json: Json = False, quiet: Quiet = False) -> None:
    """Classify handwritten digits as graphs, with no download.

    Shows the indefinite kernel K_max, the methods on it, and every solver on one problem.

    \b
    Example:
      kreinopt demo
    """
    with working(quiet) as progress:
        report = studies.run_demo(progress)
    if as_json:
        print_json(report)
        return
    smallest, largest = report["eigenvalue_range"]
    print(
        f"scikit-learn's handwritten digits, as graphs of {report['mean_nodes']:.0f} nodes on average: "
        f"{report['n_train']} for training and {report['n_test']} for testing.\n\n"
        f"1. The path kernel K_max is indefinite: ι = {report['indefiniteness']:.3f}.\n"
        f"   {report['signature'][1]} of its {report['n_train']} eigenvalues are negative; they run from "
        f"{smallest:.3g} to {largest:.3g}.\n\n"
        "2. The methods on all ten digits, untuned. With so few test graphs, a few hundredths are chance.\n"
    )
    rows = [
        [
            _METHODS[row["method"]],
            number(row["accuracy"]),
            str(row["support_size"]),
            row["solver"],
            number(row["seconds"], ".2f"),
        ]
        for row in report["results"]
    ]
    rows.append(["majority baseline", number(report["majority_baseline"]), "-", "-", "-"])
    print_table(["method", "accuracy", "support", "solver", "seconds"], rows)
    print("\n3. One statement on every solver: the Kreĭn SVM for odd against even digits.\n")
    forms = {"objective": ".5f", "gap": ".0e", "accuracy": ".3f", "seconds": ".3f"}
    print_table(
        ["solver", "status", *forms],
        [
            [row["solver"], row["status"], *(number(row[key], form) for key, form in forms.items())]
            for row in report["solvers"]
        ],
    )
    print("\nNext, on your own data: kreinopt evaluate --help")


def solvers(as_json: Json = False) -> None:
    """List the installed solvers, and what each takes.

    --solver accepts these names in any letter case. A solver that is named is used or refuses; auto tries
    the native one first.

    \b
    Example:
      kreinopt solvers --json
    """
    rows = [[name, backend.version, backend.takes] for name, backend in backends.available_solvers().items()]
    if as_json:
        print_json({"solvers": [dict(zip(("name", "version", "takes"), row, strict=True)) for row in rows]})
    else:
        print_table(["solver", "version", "takes"], rows)
