import pytest

from couldfail.core.config import Config, load
from couldfail.core.errors import UserError
from couldfail.engine.pipeline import settings

TEXT = 'test_command = "make tést"\nbudget = 5\n'
EXPECTED = Config(test_command="make tést", budget=5)


def read(name, content):
    return load({name: content.encode() if isinstance(content, str) else content}.get, "here")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("couldfail.toml", TEXT),
        ("couldfail.toml", TEXT.replace("_", "-")),
        ("couldfail.toml", TEXT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("couldfail.toml", TEXT.encode("utf-16")),
        ("couldfail.toml", f"[tool.couldfail]\n{TEXT}"),
        ("pyproject.toml", f"[tool.couldfail]\n{TEXT}"),
        ("pyproject.toml", f'[ tool . "couldfail" ]\n{TEXT}'),
        ("pyproject.toml", '[tool]\ncouldfail = {test_command = "make tést", budget = 5}'),
    ],
)
def test_every_spelling_gives_the_same_configuration(name, content):
    assert read(name, content) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content"),
    [("couldfail.toml", ""), ("couldfail.toml", "[tool.couldfail]"), ("pyproject.toml", "not toml")],
)
def test_nothing_for_us_gives_the_defaults(name, content):
    assert read(name, content) == Config()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("budgit = 5", "did you mean 'budget'"),
        ('budget = "5s"', "budget = '5s'"),
        ('test_command = "make\xa0test"', "no-break space"),
        ("budget = nan", "budget = nan"),
        ("min_diff_coverage = 80", "min_diff_coverage = 80"),
        ('fail_on = "error"', "use refuted, unproven, never"),
        ('ratchet = "STRICT"', "use report, strict"),
        ('jobs = "2"', "without quotes"),
        ('test_command = ""', "is empty"),
        ("jobs =\xa02", "in 'jobs =\\xa02'"),
        ('tests = "qa/"', "Expected `array`"),
        ('tests = ["!"]', "not a gitignore pattern"),
        ('tests = ["./qa"]', "no leading ./"),
        ("tests = ['qa\\unit']", "forward slashes"),
        ("version = 2\nnew = 1", "upgrade"),
        ("fail-on = 'never'\nfail_on = 'refuted'", "keep one"),
        ("budget = 1\n[tool.couldfail]\njobs = 1", "unknown key 'tool'"),
        ("\nbudget: 5", "line 2"),
        (b"# \xe9", "save it as UTF-8"),
    ],
)
def test_mistake_is_named(content, words):
    with pytest.raises(UserError) as caught:
        read("couldfail.toml", content)
    assert caught.value.slug == "bad-config"
    assert words in str(caught.value)


def test_configuration_comes_from_the_base_and_the_report_says_so(project, read_change):
    project.commit({"couldfail.toml": TEXT}).write({"couldfail.toml": "budget = 0"})
    assert read_change().config == EXPECTED
    assert "read from the base" in project.couldfail("check", "--static").stdout


def test_configuration_may_be_a_link(project, read_change):
    (project.root / "couldfail.toml").symlink_to("settings/ours.toml")
    project.commit({"settings/ours.toml": TEXT})
    assert read_change("HEAD").config == EXPECTED


PATHS = {"a.py", "b.py", "a, b.txt", "api/tests/acceptance/test_a.py", "done.toml"}


def advice(content):
    return [text for _, _, text in settings.faults(read("couldfail.toml", content), PATHS, "/repo") if text]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('protected = ["a.py, b.py"]', "each on its own"),
        ('protected = ["a.py b.py"]', "each on its own"),
        ('protected = ["*.{py,js}"]', "braces"),
        ('protected = ["A.py"]', "case"),
        ('protected = ["!a.py"]', "takes files out"),
        ('protected = ["/repo/a.py"]', "as '/a.py'"),
        ('protected = [""]', "empty"),
        ('tests = ["tests/acceptance/**"]', "did you mean '**/tests/acceptance/**'"),
        ('tests = ["api/tests/acceptence/**"]', "did you mean 'api/tests/acceptance'"),
        ('source = ["^api/.*"]', "not a regular expression"),
        ('docs = ["../docs"]', "from the top"),
        ('docs = ["manual/"]', "take it out"),
        ('done = "./done.toml"', "from the top"),
        ('junit = "a.xml,b.xml"', "each on its own"),
        ('[[suite]]\nfolder = "web"\ncommand = "make"', "no such folder"),
        ('hosts = ["https://example.com"]', "name:port"),
        ('writable = ["~/.cache/*"]', "plain path"),
        ('[[accept]]\nfingerprint = "expectations"\nreason = "r"', "16 characters"),
    ],
)
def test_a_setting_that_matches_nothing_is_explained(content, words):
    [text] = advice(content)
    assert words in text


def test_settings_that_match_or_may_yet_match_are_left_alone():
    content = """
        protected = ["a, b.txt", "*.pem", "/api/", "!b.py", "acceptance"]
        done = "done.toml"
        junit = "build/*.xml"
        hosts = ["db:5432", "/run/a b.sock"]
        writable = ["~/.cache/a b", "../out"]
        suite = [{folder = "./api/", command = "make"}, {folder = ".", command = "make"}]
    """
    assert advice(content) == []


def test_the_report_and_install_name_a_pattern_that_matches_nothing(project):
    project.commit({"couldfail.toml": 'protected = ["a.py, b.py"]', "a.py": ""}).write({"a.py": "x = 1\n"})
    assert "'a.py, b.py' in the setting protected" in project.couldfail("check", "--static").stdout
    assert (
        "matches no file" in project.couldfail("install", "claude", "--freeze", "--protect", "a.py,b").stderr
    )
