"""The docs are held against the code."""

import re
from pathlib import Path

from couldfail import explanations
from couldfail.config import Config

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "couldfail"


def test_the_rules_page_is_up_to_date():
    assert (ROOT / "docs" / "rules.md").read_text() == explanations.manual(), "run `make docs`"


def test_every_rule_is_explained():
    code = "\n".join(file.read_text() for file in SOURCE.rglob("*.py"))
    assert set(re.findall(r'(?:\brule=|RULE = )"([a-z-]+)"', code)) <= set(explanations.rules())
    assert [rule for rule in explanations.rules() if f'"{rule}"' not in code] == []


def test_explain_prints_a_rule_and_suggests_one_for_a_typo(project):
    assert "deselected" in project.couldfail("explain", "test-silenced").stdout
    typo = project.couldfail("explain", "test-silence")
    assert (typo.returncode, "did you mean 'test-silenced'" in typo.stderr) == (2, True)


def test_the_map_names_every_part_and_no_other():
    page = (ROOT / "docs" / "architecture.md").read_text()
    mapped = {
        name
        for row in re.findall(r"(?m)^\| (`.*?) \|", page)
        for name in re.findall(r"`(\w+)(?:/|\.py)`", row)
    }
    assert mapped == {part.stem for part in SOURCE.iterdir() if not part.name.startswith(("__", "py."))}


def test_every_configuration_key_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [key for key in Config.__struct_fields__ if f"`{key}`" not in page] == []


def test_links_between_the_docs_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
