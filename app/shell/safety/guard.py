"""The guard: it stops catastrophic mistakes in every mode. It is no boundary; the sandbox is."""

import os
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from ttyl.shell.safety import effects, files, git, hazards, leaks, options, wrappers
from ttyl.shell.safety.calls import UNKNOWN, WRITE, Call, Glob, Trace, is_exact, shown
from ttyl.shell.safety.model import Decision, Place
from ttyl.shell.safety.startup_files import is_inside
from ttyl.shell.safety.targets import Resolver, Target
from ttyl.shell.safety.tracer import trace
from ttyl.shell.safety.tree import TooComplex

_DISK = re.compile(
    r"/dev/(?:(?:[shv]|xv)d[a-z*?[]|nvme|mmcblk|md[\d/]|dm-|loop\d|nbd\d|r?disk|mapper/|mtd|root$|k?mem$|port$|vg|zd\d)"
)
_FORMATS = re.compile(r"mkfs(?:\..+)?|mke2fs|mkswap|mkdosfs|mkntfs|newfs.*|wipefs|blkdiscard|pvcreate")
_PARTITIONS = {"fdisk", "sfdisk", "cfdisk", "gdisk", "sgdisk", "parted"}
_DATA_FOLDERS = re.compile(r"/var/lib/(?:postgresql|mysql|mongodb|redis|docker(?:/volumes)?)|.*/\.(?:ssh|gnupg)")
_SYSTEM_FILES = re.compile(r"(?:/private)?/(?:etc|boot|usr/s?bin|usr/lib|s?bin|lib)/")


class Finding(NamedTuple):
    level: Literal["block", "ask", "discard", "warn"]  # "discard" only warns here; the policy asks about it
    text: str


def guard(command: str, place: Place) -> Decision:
    try:
        return decide(findings(trace(command, place), place))
    except TooComplex as limit:
        return refusal(limit)


def remote_targets(command: str) -> list[str]:
    """The paths that the guard wants resolved on the host, to be handed back in `Place.remote_paths`."""
    place = Place(Path(), Path("~"), host="the host")
    resolver = Resolver(place)
    try:
        findings(trace(command, place), place, resolver)
    except TooComplex:
        return []
    return list(dict.fromkeys(resolver.asked))


def refusal(limit: TooComplex) -> Decision:
    return Decision("block", f"The command is too complex to judge: {limit}. Split it up.", guard=True)


def decide(found: list[Finding]) -> Decision:
    warnings = dict.fromkeys(finding.text for finding in found if finding.level in ("discard", "warn"))
    warning = " ".join(list(warnings)[:3]) or None
    for verdict in ("block", "ask"):
        for finding in found:
            if finding.level == verdict:
                return Decision(verdict, finding.text, warning, guard=True)
    return Decision("allow", "The guard has no objection.", warning)


def findings(traced: Trace, place: Place, resolver: Resolver | None = None) -> list[Finding]:
    resolver = resolver or Resolver(place)
    found = [Finding("block", "This is a fork bomb: it starts processes without end.")] if traced.fork_bomb else []
    for call in traced.calls:
        risks = [*_removal(call, resolver, place), *_permissions(call, resolver), *_disks(call, resolver)]
        risks += [Finding(*hazard) for hazard in hazards.of(call)]
        if call.program == "git" and (lost := git.discards(call)):
            risks.append(Finding("discard", f"discards {lost}"))
        found += [Finding(level, f"`{call}` {text}.") for level, text in risks]
        _note_link(call, resolver)
    if leak := leaks.first(traced.calls):
        found.append(Finding("ask", leak))
    downloads = any(call.program in ("curl", "wget") and call.captured for call in traced.calls)
    if downloads and any(call.program in wrappers.SHELLS or call.program == "eval" for call in traced.calls):
        found.append(Finding("warn", "It runs a script straight from the network."))
    return found


def _note_link(call: Call, resolver: Resolver) -> None:
    parsed = options.parse(call.args) if call.program == "ln" else None
    if parsed and parsed.has("-s --symbolic") and len(parsed.operands) == 2:
        link = os.path.normpath(files.absolute(parsed.operands[1], call.site))
        resolver.links[link] = os.path.join(os.path.dirname(link), parsed.operands[0])


def _removed(call: Call) -> list[str]:
    """The words that name trees which the call removes, empties or moves away."""
    if call.program in ("rm", "grm", "srm") or UNKNOWN in call.argv[0]:
        parsed = options.parse(call.args)
        maybe_options = call.program == "rm" and len(call.args) > 1 and call.args[0].startswith(UNKNOWN)
        if parsed.has("-r -R --recursive"):
            return parsed.operands
        sweeping = [word for word in parsed.operands if isinstance(word, Glob) or not is_exact(word) or maybe_options]
        return [word for word in sweeping if UNKNOWN not in word] if call.program == "rm" else []
    if call.program == "rsync":
        parsed = options.parse(call.args, "-e --exclude --include --filter -f")
        deletes = any(option.startswith("--del") for option, _ in parsed.given) and not parsed.has("-n --dry-run")
        return [_synced(source, parsed.operands[-1]) for source in parsed.operands[:-1]] if deletes else []
    if call.program == "mv":
        parsed = options.parse(call.args, "-t --target-directory")
        sources = parsed.operands if parsed.has("-t --target-directory") else parsed.operands[:-1]
        return [word for word in sources if is_exact(word)]
    if call.program in ("rimraf", "trash") or (call.program == "npx" and "rimraf" in call.args):
        return options.parse(call.args).operands
    return []


def _synced(source: str, destination: str) -> str:
    """The folder that `rsync --delete` prunes. One on another host counts only if it is spelled from the root."""
    if effects.is_remote_path(destination):
        destination = destination.partition(":")[2]
        if not destination.startswith("/"):
            return ""
    return os.path.join(destination, os.path.basename(source))


def _removal(call: Call, resolver: Resolver, place: Place) -> Iterator[Finding]:
    verb = "moves away" if call.program == "mv" else "removes"
    for word in _removed(call):
        for target in resolver.targets(word, call.site):
            if UNKNOWN in target.path:
                yield Finding("ask", "removes a tree, and which one is known only when it runs")
            elif what := resolver.vital(target.path, call.site):
                yield _vital(verb, what, target, certain=UNKNOWN not in call.argv[0])
            elif _DATA_FOLDERS.fullmatch(target.path) and call.program != "mv":
                yield Finding("ask", f"removes {shown(target.path)}, which holds data or keys")
            elif not call.site.host and not target.partly and _holds_the_project(target.path, place):
                yield Finding("discard", f"{verb} the workspace or its history")
            elif _SYSTEM_FILES.match(target.path):
                yield Finding("warn", f"{verb} system files")


def _holds_the_project(path: str, place: Place) -> bool:
    return is_inside(os.path.realpath(place.workspace), path) or os.path.basename(path) == ".git"


def _vital(verb: str, what: str, target: Target, *, certain: bool = True) -> Finding:
    text = f"{verb} {'files throughout ' * target.partly}{shown(target.path)}, {what}"
    if target.guessed:
        return Finding("ask", f"{text}, if the `cd` before it fails")
    return Finding("block" if certain and not target.partly else "ask", text)


def _permissions(call: Call, resolver: Resolver) -> Iterator[Finding]:
    if call.program not in ("chmod", "chown", "chgrp", "setfacl", "chattr"):
        return
    parsed = options.parse(call.args)
    if call.program == "chmod" and re.fullmatch(
        r"[0-7]?[0-7]{2}[2367]|(?:.*,)?u?g?[ao]\w*[+=]r?w.*", "".join(parsed.operands[:1])
    ):
        yield Finding("warn", "lets every user write there")
    for word in parsed.operands:
        if parsed.has("-R --recursive") or not is_exact(word):
            for target in resolver.targets(word, call.site, follow=True):
                what = resolver.vital(target.path, call.site)
                if what and (call.program, what) == ("chown", "a home folder") and target.path != "/home":
                    yield Finding("ask", f"changes the owner of everything in {shown(target.path)}")
                elif what:
                    yield _vital("changes the permissions of", what, target)


def _disks(call: Call, resolver: Resolver) -> Iterator[Finding]:
    formats = bool(_FORMATS.fullmatch(call.program))
    if formats or call.program in _PARTITIONS or call.program in ("badblocks", "cryptsetup", "hdparm", "nvme"):
        words = options.parse(call.args).operands if hazards.changes_disk(call) else []
    else:
        words = [] if call.program in ("chmod", "chown", "chgrp", "ln", "touch", "mkdir") else effects.written(call)
    for word in words:
        if files.HARMLESS_DEVICES.fullmatch(word):
            continue
        # Asking the host about every redirection would cost most remote commands a round trip.
        spelled = [os.path.normpath(files.absolute(word, call.site))]
        paths = spelled if call.site.host and call.program != "dd" and not formats else []
        for path in paths or [*spelled, *(target.path for target in resolver.targets(word, call.site, follow=True))]:
            if _is_disk(path, call) or (formats and path.startswith("/dev/") and not path.startswith("/dev/shm/")):
                yield Finding("block", f"overwrites the disk {shown(path)}")
            elif UNKNOWN in path and (formats or call.program == "dd" or path.startswith("/dev/")):
                yield Finding("ask", "may overwrite a disk: its target is known only when it runs")
            elif path == "/proc/sysrq-trigger":
                yield Finding("ask", "can halt the machine")
            elif _SYSTEM_FILES.match(path) and call.program in (WRITE, "tee", "dd", "truncate", "shred", "rm"):
                yield Finding("warn", "changes system files")


def _is_disk(path: str, call: Call) -> bool:
    if _DISK.match(path):
        return True
    return not call.site.host and is_exact(path) and os.path.exists(path) and stat.S_ISBLK(os.stat(path).st_mode)
