"""Secret files and variables, told by whole names: `.env` is one and `tokenizer.py` is not."""

import re
from fnmatch import fnmatchcase

_DATA = r"(?:json|ya?ml|toml|ini|txt|env|conf|cfg|xml|properties|csv|db|enc)"
_SECRET_FILE = re.compile(
    rf"""
      \.env(?:[._-].*|~)? | .+\.env | \.(?:envrc|flaskenv|dev\.vars|jev-key)
    | [._]netrc | \.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|vault-token|my\.cnf|s3cfg)
    | \.(?:yarnrc\.yml|terraformrc|boto|dockercfg|databrickscfg|authinfo|sentryclirc)
    | \.\w+_history | kubeconfig | id_(?:rsa|dsa|ecdsa|ed25519)[\w.-]*
    | .+[_-](?:rsa|dsa|ecdsa|ed25519)
    | .*\.(?:pem|key|age|kdbx|p12|pfx|p8|ppk|gpg|jks|keystore|keytab|keyring|keychain(?:-db)?|ovpn)
    | .*\.(?:tfstate(?:\.backup)?|tfvars(?:\.json)?) | .*(?:key|secret|priv).*\.asc
    | \.?(?:secrets?|credentials?)(?:(?:\.[\w-]+)?\.{_DATA}(?:\.enc)?)? | \.secrets?\.(?!baseline).+
    | .+[._-](?:secrets?|credentials?)\.{_DATA} | .+\.secrets? | client_secret.*\.json
    | \.?(?:(?:api|access|auth|refresh)[_-])?token(?:\.(?:json|txt))? | service[_-]?account.*\.json
    | (?:.*[._-])?(?:private|api|deploy|ssh|secret|access|signing|master|gcp|sa)[_-]?keys?
      (?:\.{_DATA})?
    | \.?passwords?\.(?:txt|csv) | .*firebase-adminsdk.*\.json | (?:mcp-)?auth\.json
    | logins\.json | key[34]\.db | cookies\.sqlite | login\ data
    """,
    re.VERBOSE,
)
_TEMPLATE = re.compile(r"(?:^|[._-])(?:example|sample|template|tmpl|dist|defaults|schema)(?:\.|$)")
_CODE = r"py|pyi|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|cs|swift|dart|exs?|[ch](?:pp)?|vue|svelte"
_SOURCE = re.compile(rf"\.(?:{_CODE}|astro|s?css|less|html|svg|proto|mdx?|rst|adoc)$|^readme\b")
_MANIFEST = re.compile(
    r"""cargo\.toml | go\.(?:mod|sum) | package\.json | [jt]sconfig[\w.]*\.json | pyproject\.toml
    | pom\.xml | build(?:\.gradle(?:\.kts)?|\.bazel)? | cmakelists\.txt | py\.typed""",
    re.VERBOSE,
)
_TRANSLATION = re.compile(r"(?:^|/)(?:locales?|i18n|lang|translations)/(?:.*/)?auth\.json$")
_CREDENTIAL_STORE = re.compile(
    r"""
      (?:^|/)(?:\.ssh|\.gnupg|\.aws|\.azure|\.kube|\.password-store|\.config/gcloud)(?:/|$)
    | (?:^|/)(?:\.local/share/keyrings|library/keychains|\.oci)(?:/|$)
    | (?:^|/)(?:\.config|library/application\ support)/(?:op|doctl|sops|stripe)(?:/|$)
    | (?:^|/)(?:\.docker/config\.json|gh/hosts\.yml|\.m2/settings\.xml|\.config/rclone/.*)$
    | (?:^|/)(?:\.config/hub|glab-cli/config\.yml|\.gradle/gradle\.properties|pypoetry/auth\.toml)$
    | /share/opencode/(?:auth\.json|opencode[\w.-]*\.db.*)$
    | /opencode/(?:mcp-auth|service[\w.-]*)\.json$ | /state/opencode/.+/service\.json$
    | /jevtui/marker-key[\w.]*$
    | ^(?:/private)?/etc/(?:g?shadow-?|sudoers|ssh/ssh_host_\w+_key)$ | ^/proc/.+/environ$
    """,
    re.VERBOSE,
)
_SECRETS_FOLDER = re.compile(r"^(?!docs?/)(?:.*/)?\.?secrets/")
# Some manuals are written in `.txt` files.
_DOCUMENTED_TOPIC = re.compile(
    r"(?:^|/)docs?/[^/]+/(?:.*/)?(?:passwords|secrets|credentials)\.txt$"
)
_EXAMPLE = re.compile(
    r"""
      (?:^|/)(?:t|tests?|testing|__tests__|specs?|fixtures?|testdata|docs?(?:_src)?|examples?|samples?)/
    | (?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py|(?:readme|changelog|changes|history)\b[^/]*)$
    | [._-](?:tests?|spec)\.\w+$ | \.(?:rst|adoc|mdx)$
    """,
    re.VERBOSE,
)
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
    if _TEMPLATE.search(name) or _SOURCE.search(name) or _TRANSLATION.search(path):
        return False
    if _DOCUMENTED_TOPIC.search(path):
        return False
    if _SECRETS_FOLDER.search(path):
        # To Go, `...` is every package below.
        return not (name in ("...", ".gitignore", ".gitkeep") or _MANIFEST.fullmatch(name))
    return _aims_at_secret(name) if has_wildcard(name) else bool(_SECRET_FILE.fullmatch(name))


def _aims_at_secret(pattern: str) -> bool:
    if _SECRET_FILE.fullmatch(pattern.replace("*", "")):
        return True
    aimed = pattern.startswith((".", "id_"))
    return aimed and could_match_secret(pattern)


def could_match_secret(pattern: str) -> bool:
    """Whether a file name pattern is wide enough to take in a secret, as `*` is."""
    return any(fnmatchcase(specimen, pattern.lower()) for specimen in _SPECIMENS)


def is_code(name: str) -> bool:
    return bool(re.search(rf"\.(?:{_CODE})$", name) or _MANIFEST.fullmatch(name.lower()))


def is_example(path: str) -> bool:
    """Whether a path, relative to its project, is a test's or a document's."""
    return bool(_EXAMPLE.search(path.lower())) and not is_secret_path(path)


def is_credential_store(path: str) -> bool:
    return bool(_CREDENTIAL_STORE.search(path.lower()))


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name.upper()))


def has_wildcard(path: str) -> bool:
    return bool(_WILDCARD.search(path))
