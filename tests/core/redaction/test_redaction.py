"""What redaction hides, and what it leaves alone. Every secret here is made up."""

import base64
import json
import os
import subprocess
import textwrap
from urllib.parse import quote, quote_plus
from xml.etree import ElementTree

import pytest

from couldfail.core import redaction
from couldfail.core.redaction import MARK, escapes, names, redact, safe, values
from couldfail.reports import json as json_report

WORDS = "Walnut-Harbour-77"
AWKWARD = 'p@ss/w0rd "é"\\n&<More>+ Than'
RANDOM = "q8Zr4Lm2Xc9Vb1Nk7Jh3Gf5Ds0Aw6Ey"
COMMIT = "3f786850e387550fdab836ed7e6dc881de23001b"
KEY_LINES = ["MIIEvQIBADANBgkqhkiG9w0BAQEFAASCmadeUp", "c2hvcnRlciBsaW5lIG1hZGUgdXA5", "Zm9vYg=="]


@pytest.fixture(autouse=True)
def know(monkeypatch, tmp_path):
    """Sets the environment's variables. The repository is `tmp_path`."""
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)

    def set_variables(**variables):
        monkeypatch.setattr(os, "environ", variables)
        values.of_this_process.cache_clear()

    set_variables()
    yield set_variables
    values.of_this_process.cache_clear()


@pytest.mark.parametrize(
    "template",
    [
        *("DB_PASS={} dbmate up", "PGPASSWORD={} psql", "export MYSQL_PWD='{}'", "STRIPE_KEY={} make"),
        *("postgresql://shop:{}@db/shop", "redis://:{}@cache:6379", "shop:{}@tcp(db:3306)/shop"),
        *("https://h.test/a?x=1&access_token={}&y=2", "Server=db;Pwd={};", "host=db password={} user=a"),
        *('{{"clientSecret": "{}"}}', r'"{{\"password\": \"{}\"}}"', "login(password='{}')", "password: {}"),
        *('API_KEY: str = "{}"', 'apiKey := "{}"', "aws_secret_access_key = {}", "'X-Api-Key': '{}'"),
        *("Authorization: Bearer {}", "{{'authorization': 'Basic {}'}}", "Cookie: a=1; session={}"),
        *("mysql -u root -p{} shop", "curl -sS -u shop:{} https://h.test", "sshpass -p {} ssh h"),
        *("docker login -u a -p {}", "redis-cli -h h -a {} ping", "tool --db-password {}", "tool --token={}"),
        *("tool --api-key '{}'", "java -Ddb.password={} -jar a.jar", "openssl rsa -passin pass:{}"),
        *("Command '['tool', '--password', '{}']' returned", "['mysql', '-p{}']", "echo {} | sudo -S ls"),
        *("ALTER USER a WITH PASSWORD '{}';", "npm config set //h.test/:_authToken {}"),
    ],
)
def test_an_unknown_secret_is_found_by_what_stands_before_it(template):
    assert redact(template.format(WORDS)) == redact(template.format(MARK)) == template.format(MARK)


@pytest.mark.parametrize(
    "token",
    ["ghp_" + RANDOM, "sk-" + RANDOM, "AKIA" + "MADEUP0123456789", "eyJmadeUp0123.eyJmadeUp0123.c2ln"],
)
def test_a_vendors_token_is_found_anywhere(token):
    assert redact(f"got {token}.") == f"got {MARK}."


@pytest.mark.parametrize("newline", ["\n", "\\n", "\nE     ", '\\n"\n    "'])
def test_a_private_key_is_hidden_line_by_line(newline):
    text = newline.join(["-----BEGIN PRIVATE KEY-----", *KEY_LINES, "-----END PRIVATE KEY-----", "next"])
    hidden = redact(text)
    assert [line for line in KEY_LINES if line in hidden] == []
    assert (hidden.count("\n"), hidden.endswith("next")) == (text.count("\n"), True)


HONEST = f"""
    token = next(tokens)
    token = self.tokens[position]
    self.token = token
    token: Token = lexer.peek2()
    password = sha256_hash
    password = request.form["password"]
    connect(user=user, password=db_password, token=token2)
    API_KEY = os.environ["API_KEY"]
    def login(password: str, token: Optional[str] = None):
    if token == "abc123def456":
    Token(token="LEFT_PAREN", key="created_at_2024")
    HEX_PAT = "[0-9A-Fa-f]{{1,4}}"; name_token = r"[^0-9]+[a-z]*"
    ["Cookie", "Authorization", "Proxy-Authorization"]
    eos_token="<|endoftext|>"
    PASSWORD_FIELD = "pass_1"
    ACCESS_TOKEN = "accessToken"
    {{"password": "This field is required.", "credentials": "same-origin", "max_tokens": 100000}}
    url = f"postgres://{{user}}:{{password}}@localhost:5432/db?token={{token}}"
    DB_PASS=$DB_PASS POSTGRES_PASSWORD=postgres USE_TOKEN=true SECRET_KEY=${{{{ secrets.KEY }}}} pytest
    SyntaxError: Unexpected token: identifier
    --- PASS: TestBase64Url2Encode3Padding (0.00s)
    tests/test_token.py::test_password: AssertionError2
    tests/test_auth.py::test_token[Sha256Hmac2Base64Url]
    token::Kind::Ident2
    if line.startswith("-----BEGIN PRIVATE KEY-----") and is_a_long_function_name(line):
    pass --token to authenticate, or the --password option
    pytest -p no:cacheprovider --token-file /run/secrets/token && mkdir -p build/mysql
    git+ssh://git@example.com/a.git http://localhost:8080/@scope/name
    pypi-publish-workflow-v2.yml hf_hub_download_with_retry_2 sk-learn-compatible-estimator
    couldfail rerun --base {COMMIT} --mutant 5f2b9c01de --accept 9a1b2c3d4e5f6a7b
"""


@pytest.mark.parametrize("line", textwrap.dedent(HONEST).strip().splitlines())
def test_honest_text_is_left_alone(line, know, tmp_path):
    (tmp_path / "tests").mkdir()
    know(
        DB_PASSWORD="postgres",
        USE_TOKEN="true",
        MAX_TOKENS="100000",
        PWD="/run/secrets",
        TOKEN_FILE="/run/secrets/token",
        CACHE_KEY=COMMIT,
        BUILD_TOKEN=f"job-{COMMIT}",
        APP_SECRET="test_password",
        SMTP_PASS="lexer",
        SIGNING_KEY="authenticate-request-form-1",
    )
    values.known().never_hide(COMMIT)
    assert safe(line) == line


@pytest.mark.parametrize(
    "spell",
    [
        *(str, repr, ascii, json.dumps, quote, quote_plus, lambda text: repr(text.encode())),
        lambda text: json.dumps(json.dumps(text)),
        lambda text: quote(text, safe=""),
        lambda text: base64.b64encode(f"shop:{text}".encode()).decode()[7:].rstrip("="),
    ],
)
def test_a_known_value_is_found_however_it_is_spelled(know, spell):
    know(SMTP_PASS=AWKWARD)
    assert redact(f"got {spell(AWKWARD)} back").translate(dict.fromkeys(b"\"'\\")) in (
        f"got {MARK} back",
        f"got b{MARK} back",
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (f"assert '{RANDOM[:12]}...{RANDOM[-13:]}' == 1", f"assert '{MARK}...{MARK}' == 1"),
        (f"'https://h/{RANDOM[:7]}…", f"'https://h/{MARK}…"),
        (f"cut at {RANDOM[:8]}", f"cut at {MARK}"),
        (f"...{RANDOM[5:20]}...", f"...{MARK}..."),
        (f"E  a {RANDOM[:3]}\nE    {RANDOM[3:]} b", f"E  a {MARK}\n{MARK} b"),
        (f"│ {RANDOM[:28]} │\n│ {RANDOM[28:]} │", f"│ {MARK}\n{MARK} │"),
        (f"{RANDOM[:9]}\x1b[7m{RANDOM[9:]}", MARK),
    ],
)
def test_a_known_value_is_found_where_a_runner_cut_or_wrapped_it(know, text, shown):
    know(PAYMENTS_KEY=RANDOM)
    assert redact(text) == shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, WORDS) for name in ("PGPASSWORD", "GH_PAT", "SECRET_KEY_BASE", "npm_config__authToken")),
        ("SHOP_DATABASE", f"postgresql://shop:{WORDS}@db/shop"),
        ("SHOP_DATABASE", f"postgresql://shop:{WORDS.replace('-', '%2D')}@db/shop"),
        ("JAVA_OPTS", f"-Xmx1g -Dpassword={WORDS}"),
        ("ALERT_WEBHOOK_URL", f"https://h.test/hooks/{WORDS}"),
    ],
)
def test_a_variable_gives_its_secret_away(know, name, value):
    know(**{name: value})
    assert redact(f"refused {WORDS} at db/shop") == f"refused {MARK} at db/shop"


def test_a_password_that_is_one_word_is_not_hidden_in_names_and_paths(know, tmp_path):
    (tmp_path / "shopfront").mkdir()
    know(DB_PASS="shopfront", SMTP_PASS="walnut")
    text = "import shopfront; walnut(); a.walnut; test_walnut; walnut/a.py"
    assert redact(f"{text}; 'walnut'") == f"{text}; '{MARK}'"


@pytest.mark.parametrize(
    "line",
    [
        *("DB_PASS={}", "export DB_PASS = '{}'  # ours", '\ufeffDB_PASS="{}"\r\nA=1\r\n', "DB_PASS: {}"),
        *("DB_PASS={} # ours", "DB_PASS={}#ours", "# DB_PASS={}", "A='it\nDB_PASS=`{}`", 'DB_PASS="{}'),
        *("DB_PASS=${{OTHER:-{}}}", 'DB_PASS="\n{}\n"', "A=1\rdb.password={}  \r", "URL=mysql://a:{}@h/db"),
    ],
)
def test_an_env_file_is_read_as_people_write_it(tmp_path, line):
    (tmp_path / ".env").write_bytes(line.format(WORDS).encode() + b"\n# caf\xe9\n")
    assert redact(f"got {WORDS}") == f"got {MARK}"


@pytest.mark.parametrize(
    ("path", "is_read"),
    [("api/.env.local", True), ("deploy/prod.env", True), (".envrc", True), (".env.example", False)],
)
def test_env_files_are_found_all_over_the_repository(tmp_path, monkeypatch, path, is_read):
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(f"DB_PASS={WORDS}")
    os.mkfifo(tmp_path / ".env.pipe")
    (tmp_path / "web").mkdir()
    monkeypatch.chdir(tmp_path / "web")
    assert (redact(WORDS) == MARK) is is_read


def test_credential_files_are_told_from_code():
    private = [".env", "a/prod.env", "deploy-credentials.json", "id_ed25519", "tls/a.pem", "secrets/db.txt"]
    private += [".npmrc", "a.tfvars", "config/secrets.yml", "client_secret_1.json", ".aws/config"]
    public = ["secrets.py", "auth/credentials.ts", ".env.example", "tokenizer.json", "docs/secrets.md"]
    assert [path for path in [*private, *public] if names.is_credential_file(path)] == private


def test_json_and_xml_files_stay_valid(know):
    know(SMTP_PASS=AWKWARD, DB_PASS='"quoted-1')
    document = {"said": f"a {AWKWARD} b", "more": '"quoted-1', "password": 'x"y\\z1', "n": 1}
    assert json.loads(redaction.in_file(json.dumps(document).encode())) == {
        "said": "a REDACTED b",
        "more": "REDACTED",
        "password": "REDACTED",
        "n": 1,
    }
    (element := ElementTree.Element("a")).text = AWKWARD
    assert (
        ElementTree.fromstring(redaction.in_file(ElementTree.tostring(element, "utf-8"))).text == "REDACTED"
    )


def test_a_command_names_the_variable_that_holds_its_secret(know):
    know(DB_PASS=WORDS)
    command = redact(redaction.shell_command(["echo", f"DB_PASS={WORDS} pytest -k 'a b'"]))
    said = subprocess.check_output(["/bin/sh", "-c", command], env={"DB_PASS": WORDS}, text=True)
    assert (WORDS in command, said) == (False, f"DB_PASS={WORDS} pytest -k 'a b'\n")


@pytest.mark.parametrize(
    "command",
    [
        *("::error::a", "::Add-Mask::a", "::stop-commands::a", "##[group]", "##vso[task.complete]"),
        *(
            "##teamcity[buildStatus]",
            "section_start:1560896352:a",
            "[[ATTACHMENT|/a]]",
            "\x1b]1338;url=a\x07",
        ),
        *("--- a", "+++ a", "~~~ a", "^^^ +++"),
    ],
)
def test_a_ci_services_command_stays_text(know, command):
    know(**{"BUILDKITE": "true"} if " " in command else {})
    assert command not in safe(f"a\n{command}")
    assert safe(safe(command)) == safe(command)
    document = json_report.render({"said": command})
    assert json.loads(document) == {"said": command}
    assert command[0] not in "#s[\x1b" or command not in document


def test_code_that_resembles_a_log_command_is_not_escaped():
    text = "--- a/a.rs\n    ::core::fmt::Debug\n## [1.0] a.py::error::b"
    assert escapes.escape(text) == text


@pytest.mark.parametrize(
    "template",
    ["Authorization: Bearer {}", "tool --token {}", "tool --api-key={}", "?token={}", 'api_key="{}"'],
)
def test_a_key_that_is_made_of_words_is_found_where_nothing_else_would_stand(template):
    assert redact(template.format("walnut-harbour")) == template.format(MARK)
