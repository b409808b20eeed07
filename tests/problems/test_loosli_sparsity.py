from problems.studies.loosli_sparsity import draw, main


def test_quick_size_separates_the_classes_with_ever_fewer_points(tmp_path):
    results = main(quick=True)
    assert len(results) == 12 and results["certified"].all()
    accuracy = results.groupby(["problem", "overlap"])["accuracy"]
    assert accuracy.min()["apple-banana", "none"] > 0.97 > 0.9 > accuracy.max()["apple-banana", "high"]
    size = results.groupby("method")["solution size"].mean()
    assert size["LP-SVM"] < size["sparse Kreĭn SVM"] < size["Kreĭn SVM"] == 150
    draw(results, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
