"""The names of hosts: those in the user's ssh config, and what may pass for one."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from ttyl.errors import TtylError

# ssh puts the name into ProxyCommand and `Match exec` lines, where a shell reads it.
_HOST = re.compile(r"\w[\w.+:%@/\[\]-]{0,254}|[\[:][\w.:%\[\]]{1,254}")
_DIRECTIVE = re.compile(r"^[ \t]*(host|include)[ \t=]+(.*)", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"""(#.*)|"([^"]*)"|'([^']*)'|(\S+)""")


def is_host(name: str) -> bool:
    return bool(_HOST.fullmatch(name)) and "@-" not in name and "/-" not in name


def check_host(name: str) -> None:
    if not is_host(name):
        raise TtylError(f"{name!r:.80} is not a host. Give a name from the ssh config, user@host or ssh://host:port.")


def machine_of(host: str) -> str:
    """The name alone, without user and port."""
    name = host.removeprefix("ssh://").rpartition("@")[2].lower()
    return re.sub(r"(:\d*)?/?$", "", name).strip("[]") if host.startswith("ssh://") else name


def configured_hosts() -> list[str]:
    """In the order of the config, without patterns."""
    return list(dict.fromkeys(filter(is_host, _names_in(Path.home() / ".ssh/config", set()))))


def _names_in(file: Path, seen: set[Path]) -> Iterator[str]:
    try:
        if not file.is_file() or file.resolve() in seen:
            return
        seen.add(file.resolve())
        text = file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return  # ssh itself says so, should it matter
    for keyword, rest in _DIRECTIVE.findall(text):
        words = ["".join(forms) for comment, *forms in _WORD.findall(rest) if not comment]
        if keyword.lower() == "host":
            yield from words
            continue
        for pattern in words:
            from_home = pattern[2:] if pattern.startswith("~/") else str(Path(".ssh", pattern))
            for included in sorted(glob.glob(from_home, root_dir=Path.home())):
                yield from _names_in(Path.home() / included, seen)
