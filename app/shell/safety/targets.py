"""What a removal or a recursive change would really hit."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ttyl.shell.safety import files
from ttyl.shell.safety.calls import FOUND, REMOTE_CWD, REMOTE_HOME, TOKEN, UNKNOWN, Glob, Site
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.startup_files import is_inside

_SYSTEM_TREES = """
    /bin /boot /dev /etc /lib /lib32 /lib64 /libx32 /media /mnt /nix /nix/store /opt /proc /run /sbin /snap /srv /sys
    /usr /usr/bin /usr/include /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/local /usr/local/bin /usr/local/lib
    /usr/sbin /usr/share /var /var/lib /var/log /var/lib/dpkg /var/lib/rpm /boot/efi /boot/grub /etc/ssh /etc/systemd
    /lib/modules /usr/lib/modules /Applications /Library /System /Volumes /opt/homebrew /private
    /private/etc /private/var /usr/lib/x86_64-linux-gnu /usr/lib/aarch64-linux-gnu
""".split()
_HOMES = re.compile(r"/root|(?:/var)?/(?:home|Users)(?:/[^/]+)?")
_EVERYTHING = re.compile(r"[*?]*\*[*?]*|\.[*?]+|\.\[[!^]\.\]\*|\*\.\*")


class Target(NamedTuple):
    path: str  # resolved; holds UNKNOWN if it can't be
    partly: bool = False  # only some of what is below it
    guessed: bool = False  # only if an earlier `cd` fails


class Resolver:
    def __init__(self, place: Place) -> None:
        self._place = place
        self.asked: list[str] = []  # the words that were looked up on the place's host
        self.links: dict[str, str] = {}  # symlinks that the command itself makes

    def targets(self, word: str, site: Site, *, follow: bool = False) -> Iterator[Target]:
        """Unless `follow` is set or the word ends in a slash, a symlink stands for itself."""
        guessed = site.guessed and not word.startswith("/")
        path = files.absolute(word, site)
        if not word:
            return
        if UNKNOWN in path:
            yield Target(UNKNOWN, guessed=guessed)
        elif FOUND in path:
            root, _, name = path.partition(FOUND)
            for folder in files.expand(Glob(root, root), site):
                yield Target(UNKNOWN if ".." in name else self._resolve(folder, site, True), bool(name), guessed)
        elif isinstance(path, Glob):
            yield from (Target(found, guessed=guessed) for found in self._matches(path, site, follow))
        else:
            yield Target(self._resolve(path, site, follow), guessed=guessed)

    def _matches(self, glob: Glob, site: Site, follow: bool) -> Iterator[str]:
        parts = glob.pattern.rstrip("/").split("/")
        while _EVERYTHING.fullmatch(parts[-1]):  # emptying a folder is as bad as removing it
            parts.pop()
            emptied = "/".join(parts) + "/"
            yield from self._spelled(Glob(re.sub(r"\[(.)\]", r"\1", emptied), emptied), site, True)
        yield from self._spelled(glob, site, follow)

    def _spelled(self, glob: Glob, site: Site, follow: bool) -> Iterator[str]:
        if not site.host:
            for path in files.expand(glob, site):
                is_plain = not os.path.islink(path.rstrip("/")) if UNKNOWN not in path else False
                yield self._resolve(path, site, follow and not is_plain) if UNKNOWN not in path else UNKNOWN
            return
        fixed = re.split(r"(?<=/)[^/]*[*?[]", glob.pattern)[0]
        pattern = os.path.normpath(os.path.join(self._resolve(fixed, site, True), glob.pattern[len(fixed) :]))
        yield pattern
        for tree in (*_SYSTEM_TREES, "/home", "/root", self.home(site)):
            if tree.count("/") == pattern.count("/") and fnmatchcase(tree, pattern):
                yield tree

    def _resolve(self, path: str, site: Site, follow: bool) -> str:
        path = path.replace(TOKEN, "0")
        for link, destination in self.links.items():
            if os.path.normpath(path).startswith(f"{link}/") or (os.path.normpath(path) == link and path.endswith("/")):
                path = destination + os.path.normpath(path).removeprefix(link) + "/"
        folder, name = os.path.split(path)
        if follow or name in ("", ".", "..") or path in (REMOTE_HOME, REMOTE_CWD):
            folder, name = path, ""
        if UNKNOWN in folder:
            return UNKNOWN
        resolved = self._on_host(folder, site) if site.host else os.path.realpath(folder)
        return re.sub("^//", "/", os.path.normpath(os.path.join(resolved, name)))

    def _on_host(self, path: str, site: Site) -> str:
        if site.host != self._place.host:
            return path
        word = re.sub(f"^{REMOTE_CWD}/*", "", path.replace(REMOTE_HOME, "~")) or "."
        self.asked.append(word)
        cwd = os.path.join(self.home(site), re.sub("^~/?", "", str(self._place.cwd)))
        return self._place.remote_paths.get(word) or path.replace(REMOTE_CWD, cwd).replace(REMOTE_HOME, self.home(site))

    def home(self, site: Site) -> str:
        if not site.host:
            return os.path.realpath(os.path.expanduser("~"))
        return self._place.remote_paths.get("~", REMOTE_HOME) if site.host == self._place.host else REMOTE_HOME

    def vital(self, path: str, site: Site) -> str | None:
        """What `path` is, if a machine can't do without it."""
        if path == "/":
            return "the root folder"
        if path in _SYSTEM_TREES:
            return "a system folder"
        if _HOMES.fullmatch(path) or is_inside(self.home(site), path):
            return "a home folder"
        return None
