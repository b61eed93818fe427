"""Finds the secrets whose values we do not know, by what they look like and by what stands before them."""

from __future__ import annotations

import re
from functools import cache

from couldfail.core.redaction import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    Spans = Iterator[tuple[int, int]]

_compiled = cache(re.compile)  # only when a text calls for it, since a hook must start quickly

_VENDORS = (
    r"(?<![A-Za-z0-9])(?:"
    r"(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|cbt)-|xox[a-z]-|[sr]k_(?:live|test)_|whsec_|GOCSPX-|dckr_pat_"
    r"|sk-(?:ant|proj)-)(?=[\w-]{0,60}[\dA-Z])[\w-]{16,}"
    r"|(?:[sr]k|npm|pypi|hf|gsk|xai|dop_v1|shpat)[-_](?=[\w-]{0,30}?(?=[a-z]{0,20}[\dA-Z])[A-Za-z0-9]{20})[\w-]+"
    r"|A[KS]IA[A-Z0-9]{16}\b|AIza[\w-]{30,}|ya29\.[\w-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,2000}+\.[\w-]{8,}\.[\w-]*"
    r"|(?<=hooks\.slack\.com/services/)[\w/]{20,}|(?<=discord\.com/api/webhooks/)[\w/-]{20,})"
)
_PRIVATE_KEY = r"""-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,6}-----((?>(?!-----)[\w\s+/=\\"',.:|>-])*+)"""
_KEY_LINE = r"(?>\\+[nr])?+([A-Za-z0-9+/]{16,}+=*|[A-Za-z0-9+/]++=+|)"

_URL_PASSWORD = (
    r"""://[^\s/:"'<>]{0,100}:(?!\d+[/?#,;])(?P<secret>[^\s/"'<>]{1,300}(?=@)"""
    r"""|(?:(?!://)[^\s"'<>@]){1,100}(?=@[\w.-]+[:/])|[A-Za-z][^\s/"'<>@]{3,100}?(?=\.\.\.))"""
)
_URL_TOKEN = r"://(?P<secret>[\w%-]{16,300}):?@"
_GO_DSN = r"""\w:(?P<secret>[^\s:"']{1,100})@(?:tcp|unix)\("""
_HEADER = (
    r"""(?i)(?:authorization\\?["']?\]? ?[:=] ?b?\\?["']?(?:(?:bearer|basic|token) )?|\bbearer )"""
    r"(?P<secret>[\w.~+/-]{8,}+=*)(?![(\[])"
)
_COOKIES = r"""(?i)cookie\\?["']?: ?b?\\?["']?([\w.-]+=[^"'\\\n]+)"""

_GAP = r"""(?: +|["'], ?(?=["']))"""  # between a command's words, in a shell or in a printed list
_ARGUMENT = (
    r"""(?P<quote>\\?["'])?(?P<secret>(?(quote)[^\n]{1,300}?(?=(?P=quote))|[^\s"'`;&|\\<-][^\s"'`;&|\\]*))"""
)
_LATER = r"\b[^\n;|&]{0,200}?"
# Each has a word that a text must hold, in lower case, and then what stands before the password.
_COMMANDS = (
    ("curl", rf"\bcurl{_LATER}[ '\"](?:-[a-zA-Z]*[uU]|--(?:proxy-)?user)(?:=|{_GAP})?[\"']?[^\s:\"']*:"),
    ("mysql", rf"\bmysql\w*{_LATER}[ '\"]-p"),
    ("mariadb", rf"\bmariadb{_LATER}[ '\"]-p"),
    ("sshpass", rf"\bsshpass[\"']?,? ['\"]?-p{_GAP}?"),
    ("login", rf"\b(?:docker|podman|buildah|helm|az|oc|cf|skopeo){_LATER}login{_LATER}[ '\"]-p{_GAP}"),
    ("mongo", rf"(?<![\w/=:-])mongo(?:sh|dump|restore|import|export){_LATER}[ '\"]-p{_GAP}"),
    ("-cli", rf"\b(?:redis|valkey)-cli{_LATER}[ '\"]-a{_GAP}"),
    ("sqlcmd", rf"\bsqlcmd{_LATER}[ '\"]-P{_GAP}?"),
    ("mosquitto", rf"\bmosquitto_[ps]ub{_LATER}[ '\"]-P{_GAP}"),
    ("ldap", rf"\bldap[a-z]+{_LATER}[ '\"]-w{_GAP}"),
    ("zip", rf"\b(?:un)?zip{_LATER}[ '\"]-P{_GAP}"),
    ("pass:", rf"-pass(?:in|out|word)?{_GAP}[\"']?pass:"),
    ("pass", rf"(?<![\w-])(?:--(?:[\w-]{{0,30}}-)?pass|-(?:store|key)pass|--requirepass){_GAP}"),
    ("pass", rf"(?<![\w-])--?[\w-]{{0,30}}pass(?:word|wd|phrase){_GAP}"),
    ("password", r"(?:PASSWORD|(?i:(?:with|encrypted|login) password)) (?=')"),
    ("identified", r"(?i:identified by) (?=')"),
    ("echo", r"\becho (?:-n )?(?=[^\n|]{1,200}\| *(?:sudo -S|[^\n|]{0,200}--(?:password-stdin|with-token)))"),
)
_FLAG = rf"(?:(?<![\w-])--|\bset +\S{{0,80}}?(?<![\w-]))(?P<name>[\w-]{{3,60}}+){_GAP}(?={_ARGUMENT})"

_NAMED = r"""(?<![\w-])([\w-]{3,60}+)(?:\\*["']\]?)?(=(?![=>])|:(?![:=]) *| *(?:=>|:=|=(?!=)) *| : )"""
_TYPE = r"(?:&?\w+ = )?"  # as in `password: str = "..."`
_VALUE = (
    rf"""{_TYPE}[bru]?(?P<quote>\\*["'])(?P<quoted>(?:\\.|[^\n\\]){{0,5000}}?)(?:(?P=quote)|\.\.\.|$)"""
    r"""|(?P<bare>[^\s"'`,;&()\[\]{}<>\\]{1,5000})"""
)
# A variable, a template's field, a mask or a path stands where the secret would.
_STAND_IN = (
    r"""(?s)[\W_]*|["']*(?:\$[A-Za-z_]\w*|.*\$[{(].*)["']*"""
    r"""|\{.*|.*\{\w*\}.*|<.*|%[s(].*|(?:\.{0,2}|~)/[a-z._][\w./-]*"""
)


def find(text: str) -> Spans:
    lower = text.lower()
    if len(text) >= 20:
        yield from (found.span() for found in _compiled(_VENDORS).finditer(text))
    if "private key" in lower:
        yield from _private_keys(text)
    for word, pattern in (("://", _URL_PASSWORD), ("@tcp(", _GO_DSN), ("@unix(", _GO_DSN)):
        yield from _passwords(pattern, text) if word in text else ()
    for word, pattern in (("://", _URL_TOKEN), ("authorization", _HEADER), ("bearer ", _HEADER)):
        for found in _compiled(pattern).finditer(text) if word in lower else ():
            is_secret = (
                _is_key if re.match(r"(?i)authorization.*(bearer|basic|token) ", found[0]) else _is_token
            )
            yield from [found.span("secret")] if is_secret(found["secret"]) else ()
    for word, before in _COMMANDS:
        yield from _passwords(before + _ARGUMENT, text) if word in lower else ()
    if "cookie" in lower:
        yield from _cookies(text)
    if any(word in lower for word in ("pass", "pw", "secret", "token", "key", "credential")):
        yield from _flags(text)
        yield from _assignments(text)


def random_words(text: str) -> Spans:
    """Find words that look random. Names keep their digits together, and keys scatter them."""
    for found in re.finditer(r"[A-Za-z0-9+]{20,}={0,2}", text):
        if len(re.findall(r"\d+", found[0])) >= 3:
            yield found.span()


def _is_password(value: str) -> bool:
    return len(value) > 2 and not re.fullmatch(_STAND_IN, value) and not names.is_common(value, "-_ .")


def _is_key(value: str) -> bool:
    is_odd = re.search(
        r"[\s\\\[]|://|^X-[A-Za-z-]+$|^[a-z]{,11}$", value
    )  # prose, a pattern, a header's name
    return len(value) >= 8 and not is_odd and _is_password(value)


def _is_token(value: str) -> bool:
    """Whether a value looks like an access token.

    This is stricter than for a key, since parsers have tokens too.
    """
    is_words = re.fullmatch(r"[a-z_.:/-]+\d?|[A-Z_]+\d?|[a-z]*(?:[A-Z][a-z]+)+\d?", value)
    return _is_key(value) and bool(not is_words or re.fullmatch(r"[a-z]{20,}", value))


def _passwords(pattern: str, text: str) -> Spans:
    return (
        found.span("secret") for found in _compiled(pattern).finditer(text) if _is_password(found["secret"])
    )


def _private_keys(text: str) -> Spans:
    for key in _compiled(_PRIVATE_KEY).finditer(text):
        lines = [line for line in _compiled(_KEY_LINE).finditer(text, *key.span(1)) if line[1]]
        if any(len(line[1]) >= 16 for line in lines):  # or else it is code that looks for the header
            yield from (line.span(1) for line in lines)


def _cookies(text: str) -> Spans:
    for header in _compiled(_COOKIES).finditer(text):
        values = _compiled(r"=([^\s;]+)").finditer(text, *header.span(1))
        yield from (value.span(1) for value in values if _is_token(value[1]))


def _flags(text: str) -> Spans:
    """As in `--api-key VALUE` and `npm config set _authToken VALUE`."""
    for found in _compiled(_FLAG).finditer(text):
        if names.names_a_secret(found["name"]) and _is_key(found["secret"]):
            yield found.span("secret")


def _assignments(text: str) -> Spans:
    """As in `DB_PASS=VALUE`, `?token=VALUE` and `"password": "VALUE"`."""
    done = 0
    for named in _compiled(_NAMED).finditer(text):
        name = named[1]
        if named.start() < done or name.startswith("test") or not _may_hold_a_secret(name):
            continue
        if not (value := _compiled(_VALUE).match(text, named.end())):
            continue
        if value["quote"]:
            is_secret = _is_secret_literal(name, value["quoted"])
        else:
            around = text[max(named.start() - 1, 0) : named.start()], text[value.end() : value.end() + 1]
            is_secret = _is_secret_word(name, named[2], value["bare"], *around)
        if is_secret:
            yield value.span("quoted" if value["quote"] else "bare")
            done = value.end()


def _may_hold_a_secret(name: str) -> bool:
    is_variable = name.isupper() and re.search(r"_(?:KEY|KEY_BASE|AUTH|SALT|(?:GH|GITHUB)_PAT)$|_\d+$", name)
    return names.names_a_secret(name) or (bool(is_variable) and names.is_secret_variable(name))


def _is_secret_literal(name: str, value: str) -> bool:
    if re.fullmatch(r"[A-Za-z_.-]+", value) and names.names_a_secret(value) and not value.istitle():
        return False  # the name of a field, as in PASSWORD = "user_password"
    if not names.names_a_password(name):
        is_certain = re.search(r"(?i)secret|(api|access|auth|private)[-_]?(key|token)", name)
        return _is_key(value) if is_certain else _is_token(value)
    is_sentence = " " in value and not name.isupper() and re.fullmatch(r"[A-Z][a-z ,.']+[:!]? ?", value)
    return _is_password(value) and not is_sentence


def _is_code(value: str, after: str) -> bool:
    """Whether a value without quotes reads as a call, an index, an argument or another variable."""
    if after in ("(", "[", "<"):
        return True
    is_name = bool(re.fullmatch(r"[A-Za-z_][\w.]*", value))
    return is_name and (after in (",", ")") or "." in value.strip(".") or names.names_a_secret(value))


def _is_secret_word(name: str, sign: str, value: str, before: str, after: str) -> bool:
    """Whether a value without quotes is a secret, and not code such as `token = next(tokens)`."""
    is_password = names.names_a_password(name)
    if sign == "=" and (before in ("?", "&", ";") or name.startswith("-")):
        return after != "(" and (_is_password(value) if is_password else _is_key(value))
    if _is_code(value, after) or not _is_password(value):
        return False
    if sign == "=" and name.isupper() and names.names_a_secret(name):
        return is_password or not value.isdigit()
    if sign == "=":
        return is_password or _is_token(value)
    is_expression = re.fullmatch(r"[*!-]*[a-z_][a-z_.?!]*\d{0,3}(?:_\w+)?|\d+|.*::.*|[\w.]+\?", value)
    return _is_token(value) and (not is_expression or (is_password and value[-2:].isdigit()))
