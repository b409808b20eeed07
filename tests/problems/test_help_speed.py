from problems.studies import help_speed


def test_quick_size_times_the_helps():
    assert list(help_speed.main(quick=True)) == ["python alone", "kreinopt --help", "kreinopt demo --help"]
