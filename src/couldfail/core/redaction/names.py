"""Tells from a name whether a variable or a file holds a secret, and from a value whether it is only an example."""

import re

_PASSWORDS = ("password", "passwd", "passphrase")
_SHORT_FOR_PASSWORD = ("pass", "pwd", "pw")
_TOKENS = ("secret", "token", "apikey", "credential", "credentials", "secretkey", "accesskey", "privatekey")
_KINDS_OF_KEY = re.compile(
    "api|secret|access|private|priv|signing|sign|encryption|master|license|auth|account|app|client|service|admin"
    "|deploy|session|subscription|shared|hmac|jwt|ssh|consumer|role"
)
_OTHER_KEYS = re.compile(
    "public|pub|publishable|cache|primary|foreign|sort|partition|hash|range|project|issue|group|lookup|object"
    "|routing|idempotency|restore|index|row|config|meta|env|job|build|plan|step|queue|pipeline|repo|s3|gpg"
)
# In DB_PASSWORD_FILE or TOKEN_URL, such a word says that the value only tells something about a secret.
_ABOUT = re.compile(
    "files?|paths?|dir|folder|home|url|uri|endpoint|host|port|sock|socket|names?|ids?|arn|type|kind|header|field"
    "|prefix|length|size|limit|count|ttl|timeout|lifetime|expiry|expires?|expiration|enabled|required|mode"
    "|method|algorithm|provider|backend|store|helper|command|cmd|region|scopes?|issuer|audience|version|policy"
    "|user|username|email|domain|model|env|var"
)
_COMMON = re.compile(
    "true|false|none|null|nil|undefined|yes|no|on|off|enabled|disabled|default|required|optional|include|omit"
    "|same|origin|postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbitmq|guest|minio(?:admin)?|elastic|oracle"
    "|django|python|pytest|docker|root|admin|user(?:name)?|local(?:host)?|dev(?:elopment)?|production|staging"
    "|test(?:s|ing)?|ci|db|database|example|sample|dummy|fake|mock|demo|placeholder|change|me|changeme|changeit"
    "|your|my|the|a|an|some|here|not|set|is|new|old|wrong|bad|valid|invalid|expired|empty|unused|foo|bar|baz"
    "|x+|pass(?:word|wd|phrase)?|pwd?|secret|token|key|api|access|refresh|auth|bearer|basic|string|value"
    "|redacted|hidden|masked|options?|flags?|arguments?|must|and|or|for|with|was|to|error|warning|source|passed|failed"
)
_CREDENTIAL_FILE = re.compile(
    r"""(?ix)(^|/)(
        [^/]*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate|ovpn|keytab|kubeconfig)(\.(json|backup|bak))?
      | id_(rsa|dsa|ecdsa|ed25519)[\w-]* | [._]netrc | kubeconfig | auth\.json | \.docker/config\.json
      | \.(npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto|vault-token)
      | (\.ssh|\.aws|\.kube|\.gnupg)/.+
      | (\.?secrets?/[^/]*? | ([^/]*[-_.])?(credentials?|creds|secrets?|service[-_]?account|token)([-_][^/.]*)?)
        (\.(local|dev|prod))?(\.(json|ya?ml|toml|ini|cfg|conf|txt|xml|properties|csv))?(?<!\.py)
    )$"""
)
_CODE = re.compile(r"\.(pyi?|[cm]?[jt]sx?|go|rs|java|kt|rb)$")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+\d*|[A-Z\d]+(?![a-z])", name)]


def names_a_password(name: str) -> bool:
    *before, last = words_of(name) or [""]
    last = last.rstrip("0123456789")
    is_short = last in _SHORT_FOR_PASSWORD and bool(before) and (name.isupper() or "_" in name)
    return last.endswith(_PASSWORDS) or is_short or name in ("SSHPASS", "PGPASS", "DBPASS", "Pwd")


def names_a_secret(name: str) -> bool:
    """Whether a name in code or output stands for a secret.

    There, `key` and `pass` mostly mean something else.
    """
    *before, last = words_of(name) or [""]
    if last == "key" and before:
        return bool(_KINDS_OF_KEY.fullmatch(before[-1]))
    return last.endswith(_TOKENS) or names_a_password(name)


def is_secret_variable(name: str) -> bool:
    """Whether the name of an environment variable says that it holds a secret."""
    words = [word.rstrip("0123456789") for word in words_of(name) if not word.isdigit()]
    if not words or _ABOUT.fullmatch(words[-1]) or name in ("PWD", "OLDPWD"):
        return False
    for before, word in zip(["", *words], words, strict=False):
        if word in ("key", "keys") and not _OTHER_KEYS.fullmatch(before):
            return True
        if word.endswith((*_PASSWORDS, *_TOKENS, "secrets")) or word in _SHORT_FOR_PASSWORD:
            return True
    return words[-1] in ("auth", "authorization", "pat", "salt", "cookie", "jwt") or names_a_password(name)


def is_common(value: str, separators: str = "_") -> bool:
    """Whether a value is made of everyday words, as `postgres` and `test_password` are."""
    return all(_COMMON.fullmatch(word) for word in re.split(f"[{separators}]", value.lower()) if word)


def is_env_file(name: str) -> bool:
    """Whether a file is a `.env` file. `.env.example` and the like are not, as they are meant to be read."""
    is_named = name.startswith((".env.", ".env-", ".env_")) or name.endswith(".env")
    is_example = re.search(r"example|sample|template|dist\b", name) or _CODE.search(name)
    return (is_named and not is_example) or name in (".envrc", ".flaskenv", ".dev.vars", ".secrets")


def is_credential_file(path: str) -> bool:
    is_named = bool(_CREDENTIAL_FILE.search(path)) and not _CODE.search(path)
    return is_named or is_env_file(path.rpartition("/")[2])
