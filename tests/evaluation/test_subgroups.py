from qa.evaluation import subgroups, terminal


def test_a_report_shows_where_the_errors_are(study, browse, curator):
    study.patients("A", 2, date="2019-05-05", birth_date="1935-01-01")
    study.patients("B", 2, "A misleading report on the {} breast.", date="2024-05-05")
    run = study.run()
    found = subgroups.of_run(run)
    assert [(row["group"], row["accuracy"]) for row in found["year"]] == [("2019", 1), ("2024", 0)]
    assert [(row["group"], row["accuracy"]) for row in found["age"]] == [("80+", 1), (None, 0)]
    assert [(row["group"], row["n"]) for row in found["source"] + found["language"]] == [("hospital", 4), ("en", 4)]
    assert "Age: 80+" in terminal.report_outcome(run).text
    assert "80+" in browse(curator).get(f"/evaluation/runs/{run.pk}/").text


def test_a_language_is_never_a_bare_code():
    found = dict.fromkeys(subgroups.TITLES, ()) | {"language": [{"group": "en"}, {"group": "la"}]}
    [(_title, rows)] = subgroups.titled(found)
    assert [row["name"] for row in rows] == ["English", "Other, or too short to tell (la)"]
