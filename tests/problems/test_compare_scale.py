from problems.studies.compare_scale import main


def test_both_stores_resume_in_full():
    figures = main(quick=True)
    assert (figures["rows, small"], figures["rows, large"]) == (4, 40)
