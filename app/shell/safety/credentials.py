"""Which files and variables hold secrets."""

import fnmatch
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from ttyl import paths

_NAMES = """
    .env .env.* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .git-credentials .htpasswd
    .vault-token .s3cfg .boto id_rsa* id_dsa* id_ecdsa* id_ed25519* ssh_host_*_key *.pem *.key *.p12 *.pfx *.ppk *.jks
    *.keystore *.kdbx *.keytab credentials credentials.json .credentials.json credentials.toml credentials.yml
    credentials.yaml secrets.json secrets.toml secrets.yml secrets.yaml .secrets client_secret*.json
    service-account*.json service_account*.json kubeconfig *.tfstate *.tfstate.backup
""".split()
_PUBLIC_NAMES = "*.example *.sample *.template *.dist example.env sample.env *.pub *cert.pem *chain.pem ca.pem".split()
_FOLDERS = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store"]
_IN_HOME = """
    .docker/config.json .config/gh .config/glab-cli .config/hub .config/gcloud .config/doctl .config/op .config/rclone
    .config/sops .config/git/credentials .config/containers/auth.json .config/github-copilot .oci .terraform.d
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties
    .cache/huggingface/token .local/share/keyrings .local/share/opencode/auth.json .claude/.credentials.json
    .claude.json .codex/auth.json .gemini .mozilla .config/google-chrome .config/chromium .Xauthority .bash_history
    .zsh_history .psql_history .mysql_history Library/Keychains
""".split()
_SYSTEM = ["/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssl/private"]

# For search tools: globs in gitignore's style.
CREDENTIAL_GLOBS = (*_NAMES, *(f"**/{name}/**" for name in _FOLDERS))

_NAME = re.compile("|".join(map(fnmatch.translate, _NAMES + _FOLDERS)), re.IGNORECASE)
_PUBLIC_NAME = re.compile("|".join(map(fnmatch.translate, _PUBLIC_NAMES)), re.IGNORECASE)
_LOCATION = re.compile(
    rf"(?:/(?:{'|'.join(map(re.escape, _FOLDERS + _IN_HOME))})|^(?:{'|'.join(_SYSTEM)}|/proc/.+/environ))(?:/|$)"
)
_SECRET_VARIABLE = re.compile(r"SECRET|TOKEN|PASSW|PASSPHRASE|CREDENTIAL|(?:_|API)KEY$|_KEY_|_PASS$|DATABASE_URL")
_BULKY_FOLDERS = {".git", "node_modules", ".venv", "venv", "site-packages", "__pycache__", "target", ".tox", ".cache"}


def is_credentials(path: Path | str) -> bool:
    """Judged by name and location. Resolve symlinks first."""
    text = os.fspath(path)
    name = os.path.basename(text)
    if _PUBLIC_NAME.match(name):
        return False
    return bool(_LOCATION.search(text) or (_NAME.match(name) and not os.path.isdir(text)))


def has_credentials_name(name: str) -> bool:
    return bool(_NAME.match(name)) and not _PUBLIC_NAME.match(name)


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))


def own_folders() -> list[str]:
    """ttyl's config, state and sockets: model keys, conversations and rules."""
    return [os.path.realpath(folder) for folder in (paths.config_dir(), paths.state_dir(), paths.runtime_dir())]


def well_known() -> list[str]:
    """The usual places of credentials on this machine, whether or not they exist."""
    home = os.path.expanduser("~")
    found = [entry.path for entry in survey(home, limit=1) if is_credentials(entry.path)]
    found += [entry.path for entry in survey("/etc/ssh", limit=1) if is_credentials(entry.path)]
    return [*found, *(os.path.join(home, name) for name in _FOLDERS + _IN_HOME), *_SYSTEM]


def survey(root: str, limit: int) -> Iterator[os.DirEntry[str]]:
    """Entries below `root`, shallowest first. No further folder is opened once `limit` entries were seen."""
    folders = deque([root])
    while folders and limit > 0:
        try:
            with os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    limit -= 1
                    yield entry
                    if entry.name not in _BULKY_FOLDERS and entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except OSError:
            continue
