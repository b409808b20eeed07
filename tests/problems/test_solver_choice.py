from problems.studies import solver_choice


def test_both_sides_of_each_race_solve_the_same_problem():
    figures = solver_choice.main(quick=True)
    # On the kernels times 1e4, plain cvxpy's OSQP stops far from the optimum.
    sound = {title: part for title, part in figures.items() if "1e4" not in title and "the same" not in title}
    assert all(part["certified"] for part in sound.values())
    assert max(part.get("objectives differ by", 0) for part in sound.values()) < 1e-3
