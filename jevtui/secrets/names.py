"""Secret files and variables, told by whole names: `.env` is one and `tokenizer.py` is not."""

import re
from fnmatch import fnmatchcase

_DATA = r"(?:json|ya?ml|toml|ini|txt|env|conf|cfg|xml|properties|csv|db|enc)"
_SECRET_FILE = re.compile(
    rf"""
      \.env(?:[._-].*|~)? | .+\.env | \.envrc | \.dev\.vars | \.jev-key
    | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|my\.cnf|s3cfg)
    | \.\w+_history | kubeconfig | id_(?:rsa|dsa|ecdsa|ed25519)[\w.-]*
    | .*\.(?:pem|key|age|kdbx|p12|pfx|p8|ppk|gpg|asc|jks|keystore|tfstate(?:\.backup)?)
    | \.?(?:secrets?|credentials?)(?:(?:\.[\w-]+)?\.{_DATA}(?:\.enc)?)? | \.secrets?\..+
    | .+[._-](?:secrets?|credentials?)\.{_DATA} | .+\.secrets? | client_secret.*\.json
    | \.?(?:(?:api|access|auth|refresh)[_-])?token(?:\.(?:json|txt))? | service[_-]?account.*\.json
    """,
    re.VERBOSE,
)
_TEMPLATE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist|defaults|schema)(?:\.|$)")
_SOURCE = re.compile(r"\.(?:py|pyi|[cm]?[jt]sx?|go|rs|java|kt|rb|php|cs|swift|[ch](?:pp)?|md|rst)$")
_CREDENTIAL_STORE = re.compile(
    r"""
      (?:^|/)(?:\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.password-store|\.config/gcloud)(?:/|$)
    | (?:^|/)(?:\.docker/config\.json|gh/hosts\.yml|\.m2/settings\.xml|\.config/rclone/.*)$
    | /share/opencode/(?:auth\.json|opencode[\w.-]*\.db.*)$
    | ^(?:/private)?/etc/(?:g?shadow-?|sudoers|ssh/ssh_host_\w+_key)$ | ^/proc/.+/environ$
    """,
    re.VERBOSE,
)
_SECRETS_FOLDER = re.compile(r"(?:^|/)\.?secrets/")
_WILDCARD = re.compile(r"[*?\[]")

_HIDDEN_SPECIMENS = (".env", ".env.local", ".envrc", ".netrc", ".npmrc", ".ssh", ".aws")
_SPECIMENS = (*_HIDDEN_SPECIMENS, "id_rsa", "a.pem", "a.key", "credentials.json", "secrets.yaml")

_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:TOKEN|SECRETS?|PASS(?:WORD|WD|PHRASE)?|CREDENTIALS?|KEY|APIKEY|PAT|DSN)(?:_|$)"
    r"|PASSWORD$|_PWD$|^(?:DATABASE|DB|REDIS|MONGO(?:DB)?|POSTGRES)_UR[LI]$"
)


def is_secret_path(path: str) -> bool:
    """Whether a path names a secret, or is a glob that aims at one, as `.env*` does."""
    path = path.lower().rstrip("/")
    name = path.rpartition("/")[2]
    if name.endswith(".pub"):
        return False
    if _CREDENTIAL_STORE.search(path):
        return True
    if _TEMPLATE.search(name) or _SOURCE.search(name):
        return False
    if _SECRETS_FOLDER.search(path):
        return True
    return _aims_at_secret(name) if has_wildcard(name) else bool(_SECRET_FILE.fullmatch(name))


def _aims_at_secret(pattern: str) -> bool:
    if _SECRET_FILE.fullmatch(pattern.replace("*", "")):
        return True
    aimed = pattern.startswith((".", "id_"))
    return aimed and could_match_secret(pattern)


def could_match_secret(pattern: str) -> bool:
    """Whether a file name pattern is wide enough to take in a secret, as `*` is."""
    return any(fnmatchcase(specimen, pattern.lower()) for specimen in _SPECIMENS)


def is_credential_store(path: str) -> bool:
    return bool(_CREDENTIAL_STORE.search(path.lower()))


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name.upper()))


def has_wildcard(path: str) -> bool:
    return bool(_WILDCARD.search(path))
