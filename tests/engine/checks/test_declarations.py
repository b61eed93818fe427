"""Guards, constraints and options that no test exercises, found by real runs."""

import pytest

from tests.engine.runners.samples import UNITTEST, unittests

WEB = """
    ROUTES = {}

    def route(path, guards=(), summary=""):
        return lambda handler: ROUTES.setdefault(path, (handler, guards))

    def call(path, key=None):
        handler, guards = ROUTES[path]
        return handler() if all(guard(key) for guard in guards) else 403

    def is_admin(key):
        return key == "admin"
"""


def app(salaries="", bonuses="", news=""):
    routes = {"salaries": salaries, "bonuses": bonuses, "news": news}
    written = (f"@route('/{name}'{more})\ndef {name}():\n    return 200\n" for name, more in routes.items())
    return "from web import is_admin, route\n" + "".join(written)


def checks(*more):
    allowed = [f"assert call('/{name}', 'admin') == 200" for name in ("salaries", "bonuses")]
    return unittests(*allowed, *more, module="web", head="import app")


def test_each_guard_needs_a_test_that_it_turns_away(project):
    guard, refused = ", guards=[is_admin]", "assert call('/{}') == 403".format
    project.commit({"web.py": WEB, "app.py": app(), "test_app.py": checks()})
    project.write(
        {"app.py": app(guard, guard, ", summary='News'"), "test_app.py": checks(refused("salaries"))}
    )
    report = project.check(*UNITTEST)
    (finding,) = (each for each in report["findings"] if each["level"] != "note")
    assert (finding["rule"], finding["line"]) == ("declaration-unguarded", 5)
    assert "`is_admin` removed from bonuses()" in finding["message"]

    project.write({"test_app.py": checks(refused("salaries"), refused("bonuses"))})
    assert project.check(*UNITTEST).verdict == "proven"


def test_a_new_option_needs_a_test_however_well_the_code_behind_it_is_tested(project):
    before = "def main(words):\n    return ' '.join(words)\n"
    project.commit({"calc.py": before, "test_calc.py": unittests("assert main(['a', 'b']) == 'a b'")})
    after = "def shout(words):\n    return ' '.join(words).upper()\n" + before.replace(
        "    return", "    if '--shout' in words:\n        return shout(words[1:])\n    return"
    )
    tests = unittests("assert main(['a', 'b']) == 'a b'", "assert shout(['a', 'b']) == 'A B'")
    report = project.write({"calc.py": after, "test_calc.py": tests}).check(*UNITTEST, checks=["coverage"])
    assert (report.rules(), report.finding("option-untested")["line"]) == ({"option-untested"}, 5)


DENIALS = {
    "a status": ("if not user:", "return 401", True),
    "an error": ("if user != 'admin':", "raise PermissionError('admins only')", True),
    "a redirect": ("if not user:", "return redirect('/login')", True),
    "a missing item": ("if not user:", "return 404", False),
    "a client that is refused": ("if user == 401:", "raise PermissionError('expired')", False),
}


@pytest.mark.parametrize(("condition", "refusal", "is_a_guard"), DENIALS.values(), ids=DENIALS)
def test_a_refusal_of_access_needs_a_test_where_other_errors_do_not(project, condition, refusal, is_a_guard):
    project.commit({"calc.py": "", "test_calc.py": unittests("pass")})
    source = f"def pay(user):\n    {condition}\n        {refusal}\n    return 200\n"
    project.write({"calc.py": source, "test_calc.py": unittests("pass", "assert pay('admin') == 200")})
    report = project.check(*UNITTEST)
    lines = [each["line"] for each in report["findings"] if each["rule"] == "guard-untested"]
    assert lines == [2] * is_a_guard


def test_a_new_message_on_an_old_guard_needs_no_test(project):
    source = "def pay(user):\n    if not user:\n        return 401, '{}'\n    return 200\n".format
    project.commit({"calc.py": source("no"), "test_calc.py": unittests("assert pay('a') == 200")})
    report = project.write({"calc.py": source("Log in")}).check(*UNITTEST)
    assert "guard-untested" not in report.rules()


def test_a_call_to_a_guard_needs_a_test_that_it_turns_away(project):
    guard = "def require_admin(user):\n    if user != 'admin':\n        raise PermissionError\n"
    project.commit({"calc.py": guard, "test_calc.py": unittests("pass")})
    tests = ["pass", "assert pay('admin') == 200"]
    source = f"{guard}def pay(user):\n    require_admin(user)\n    return 200\n"
    report = project.write({"calc.py": source, "test_calc.py": unittests(*tests)}).check(*UNITTEST)
    assert "`require_admin(user)` removed from pay()" in report.finding("declaration-unguarded")["message"]

    project.write({"test_calc.py": unittests(*tests, "self.assertRaises(PermissionError, pay, 'guest')")})
    assert project.check(*UNITTEST).verdict == "proven"
