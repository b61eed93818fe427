"""Kills in a handler's guards and replies do not stand in for a check of what it does."""

from tests.engine.runners.samples import UNITTEST, unittests

HANDLERS = """
def cancel(store, key):
    if key not in store:
        return 404
    store[key] = "cancelled"
    store["refunds"].append(key)
    return 204


def ship(store, key, metrics):
    if key not in store:
        return 404
    store[key] = "shipped"
    store["parcels"].append(key)
    metrics.append("ship")
    return 204


def count(store, metrics):
    metrics.append("count")
    return len(store)


def save(text):
    # The file that an earlier run wrote must not hide that a mutant writes none.
    import pathlib, tempfile

    file = pathlib.Path(tempfile.gettempdir(), "saved.txt")
    file.write_text(text)
    return file
"""


def test_only_the_handler_with_no_checked_effect_is_a_warning(project):
    tests = unittests(
        "assert cancel({1: 'paid', 'refunds': []}, 1) == 204 and cancel({}, 1) == 404",
        "store = {1: 'paid', 'parcels': []}; assert ship(store, 1, []) == 204 and store[1] == 'shipped'",
        "assert ship({}, 1, []) == 404 and count({}, []) == 0",
        "assert save('a').read_text() == 'a'",
    )
    project.commit({"calc.py": "", "README": "a"}).write({"calc.py": HANDLERS, "test_calc.py": tests})
    report = project.check(*UNITTEST)
    (finding,) = [finding for finding in report["findings"] if finding["level"] != "note"]
    assert (report.verdict, finding["rule"], finding["line"]) == ("unproven", "effects-unguarded", 1)
    assert [place["line"] for place in finding["related"] if place["path"] == "calc.py"] == [4, 5]
    shown = project.run("sh", "-c", finding["reproduce"])
    assert shown.returncode == 0 and '-    store["refunds"].append(key)' in shown.stdout
