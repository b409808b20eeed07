from kreinopt.studies import StudyResults
from problems.studies.compare_scale import QUICK_GRID, fill, main, study


def test_a_filled_store_resumes_with_no_run_left(warm_server, tmp_path):
    fill(store := tmp_path / "store.sqlite", QUICK_GRID, 3)
    counts = []
    study(QUICK_GRID, 3).run(store, progress=lambda *pair: counts.append(pair))
    assert counts == [(6, 6)] and StudyResults.read(store).to_frame().problem.nunique() == 3


def test_the_ratio_is_that_of_the_two_stores(warm_server, monkeypatch):
    monkeypatch.setattr(StudyResults, "save_report", lambda *_: None)
    figures = main(quick=True)
    assert (figures["rows, small"], figures["rows, large"]) == (4, 40)
    assert figures["ratio"] == figures["seconds, large"] / figures["seconds, small"]
