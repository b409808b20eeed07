from problems.studies.shrec11_accuracy import main


def test_quick_size_tells_three_classes_apart(data_dir):
    figures = main(quick=True)
    assert figures["correct"] == figures["tested"] == 12
    assert figures["baseline"] == 1 / 3
    assert min(figures["ten_a_class"]) > 0.9
