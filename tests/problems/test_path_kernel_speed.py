from problems.studies.path_kernel_speed import main, tu_seconds


def test_contenders_compute_the_same_kernels():
    figures = main(quick=True)
    assert all(row["difference"] < 1e-7 for row in figures.values())
    assert figures["K_max grid"]["kernels"] == figures["K_matching grid"]["kernels"] == 196


def test_a_set_without_attributes_is_timed_on_its_labels(data_dir):
    assert set(tu_seconds(data_dir / "tu" / "MUTAG", 1)) == {"max_labels", "matching_labels"}
