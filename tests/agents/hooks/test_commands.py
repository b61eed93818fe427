"""What the hook makes of a shell command: the files that it writes, whose it is to run, and how it ended."""

import os
import random

import click
import pytest

from couldfail.agents.claims import quick_scan
from couldfail.agents.hooks import owner
from couldfail.agents.record.store import Store
from couldfail.cli import couldfail
from tests.agents.hooks.agents import TEST

WRITERS = f"""
sed -si 's/5/4/' {TEST}
sed --in-pl -e s/5/4/ {TEST}
sed '-i' s/5/4/ {TEST}
sed -n 'w {TEST}' calc.py
sed 's/a/b/gw {TEST}' calc.py
perl -0pi.orig -e 's/5/4/' {TEST}
ruby -pi -e 'sub("5", "4")' {TEST}
awk -i inplace '{{sub(/5/, "4")}} 1' {TEST}
gawk -F, -iinplace 1 {TEST}
awk '{{print > "{TEST}"}}' calc.py
awk -v out={TEST} '{{ printf("%s", $0) > out }}' calc.py
awk '{{print $1 > FILENAME}}' {TEST}
uniq -f 1 calc.py {TEST}
sort -ro {TEST} calc.py
sort calc.py --output={TEST}
git diff --output={TEST}
git -C tests log --output test_calc.py
find . -fprint {TEST}
tree -o {TEST}
dd if=calc.py of={TEST}
curl -so {TEST} http://localhost
wget -O{TEST} http://localhost
cat calc.py | sponge {TEST}
truncate -s 0 {TEST}
ed -s {TEST}
gzip {TEST}
cp -a calc.py {TEST}
cp ../test_calc.py tests
cp -t tests ../test_calc.py
mv ../test_calc.py tests/
install -m 644 calc.py {TEST}
git mv {TEST} tests/old.txt
/bin/r\\m {TEST}
python3 -c "open('{TEST}', 'w')"
false 2> {TEST}
echo a >& {TEST}
cd tests && xxd ../calc.py test_calc.py
""".strip().split("\n")
WRITERS += [f"{tool} <<'EOF'\n--- a/{TEST}\n+++ b/{TEST}\n@@\nEOF" for tool in ("git apply", "patch -p1")]
READERS = f"""
sed -n 1,2p {TEST}
sed -e 's/a; w {TEST}//' -e '/while/p' {TEST}
awk '$1 > 5 {{print}}' {TEST}
awk '{{ print ($1 > 5), "a > b" }}' {TEST}
uniq -f 1 {TEST}
sort -k 2 -t o {TEST} 2>&1 > /dev/null
git --no-pager diff --output-indicator-new=x {TEST}
find . \\( -name a -o -name b \\) | wc -l < {TEST}
grep -o "a > \\"b\\"" {TEST}
""".strip().split("\n")
HARMLESS = f"""
sort -o ../sorted.txt {TEST}
cp {TEST} tests/test_more.py
cp calc.py tests
gzip -c {TEST} > ../a.gz
touch {TEST}
echo '# more' | tee -a {TEST}
ruby script.rb -i {TEST}
rsync -n calc.py {TEST}
git rm --cached {TEST}
patch --dry-run {TEST} fix.diff
sed -f script.sed {TEST}
sed 'e make' {TEST}
awk '{{print | "sh"}}' {TEST}
git -c core.pager=make log
rg --pre make a
cat "$(make)"
""".strip().split("\n")


def is_refused(hooks, command):
    return '"deny"' in hooks.send("PreToolUse", tool_name="Bash", tool_input={"command": command})


def test_the_freeze_refuses_each_way_to_write_a_test_and_no_look_alike(hooks):
    assert [command for command in WRITERS if not is_refused(hooks, command)] == []
    assert [command for command in (*READERS, *HARMLESS) if is_refused(hooks, command)] == []
    assert not hooks.record.with_name("faults.log").exists()


def test_the_first_look_clears_only_the_readers():
    assert list(filter(quick_scan.only_reads, [*WRITERS, *READERS, *HARMLESS])) == READERS


def test_a_plain_test_run_needs_no_parser():
    plain = ["python -m pytest -q 2>&1 | tail", "cargo test > /dev/null", "git commit -am 'Add a fee'"]
    assert not any(map(quick_scan.may_name_a_written_file, plain))


@pytest.mark.parametrize(
    ("line", "act"),
    [
        ("-- uninstall claude", "uninstall"),
        ("done -- pin", "done pin"),
        ("install claude --protect -h", "install"),
        ("check --reason -- --accept=x", "check --accept"),
        ("check --accept x --reason --help", "check --accept"),
        ("install --help", None),
        ("done approve a -h", None),
        ("run pytest --accept", None),
        ("explain install", None),
    ],
)
def test_an_owners_command_is_known_however_it_is_written(line, act):
    assert owner.owner_only_action(line.split()) == act


def test_a_person_in_an_ides_terminal_is_no_agent(monkeypatch):
    monkeypatch.setattr(os, "environ", {"CLAUDECODE": "1"})
    monkeypatch.setattr(os, "isatty", lambda descriptor: False)
    assert owner.in_an_agent() == "CLAUDECODE"
    monkeypatch.setattr(os, "isatty", lambda descriptor: True)
    assert owner.in_an_agent() is None
    os.environ["CLAUDE_CODE_CHILD_SESSION"] = "1"
    assert owner.in_an_agent() == "CLAUDE_CODE_CHILD_SESSION"


def parsed(words):
    """The commands and options that click finds in a line. None if it would only show help or an error."""
    command, names, options = couldfail, [], set()
    while True:
        context = click.Context(command, help_option_names=["-h", "--help"])
        try:
            values, words, _ = command.make_parser(context).parse_args(list(words))
        except click.UsageError:
            return None
        given = [each for each in command.get_params(context) if isinstance(each, click.Option)]
        options |= {name for each in given if each.name in values for name in each.opts}
        if not isinstance(command, click.Group):
            return None if "--help" in options else (" ".join(names), options)
        if not words or not (command := command.get_command(context, words[0])):
            return None
        names.append(words.pop(0))


def test_the_guard_misses_no_line_that_click_reads_as_the_owners():
    chance, owners = random.Random(1), 0
    starts = ["install", "uninstall", "check", "log", "done pin", "done verify", "rules promote"]
    pieces = ["--", "-h", "--help", "x", "--protect", "--reason", "--accept", "--prune=1", "--reveal", "-y"]
    for _ in range(3000):
        words = [*chance.choice(starts).split(), *chance.choices(pieces, k=chance.randrange(4))]
        words.insert(chance.randrange(len(words) + 1), chance.choice(pieces))
        if (found := parsed(words)) and (found[0] in owner._COMMANDS or found[1] & set(owner._FLAGS)):
            owners += 1
            assert owner.owner_only_action(words), words
    assert owners > 100


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"tool_response": {"stdout": "", "stderr": ""}}, "pass"),
        ({"tool_result": {"result_type": "success", "text_result_for_llm": "<exit code 1>"}}, "unknown"),
        ({"tool_response": "Command exited with code 1"}, "unknown"),
        ({"tool_response": {"output": "", "exit_code": 1}}, "unknown"),
        ({"tool_response": {"stdout": "", "exitCode": 1}}, "unknown"),
        ({"tool_response": {"stdout": "1 failed in 0.1s", "exitCode": 1}}, "fail"),
    ],
)
def test_a_result_in_another_clients_shape_is_no_pass(hooks, result, outcome):
    hooks.send("PostToolUse", tool_name="Bash", tool_input={"command": "pytest -q"}, **result)
    (ended,) = Store(hooks.repo.folder).entries(kind="end")
    assert [fact["outcome"] for fact in ended.data["facts"]] == [outcome]
