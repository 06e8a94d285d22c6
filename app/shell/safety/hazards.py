"""Dangers that show in a call's words alone: processes, power, databases and volumes."""

import re
from collections.abc import Iterator
from typing import Literal

from ttyl.shell.safety import effects, options
from ttyl.shell.safety.calls import Call
from ttyl.shell.safety.wrappers import INTERPRETERS

Hazard = tuple[Literal["block", "ask", "warn"], str]

_DATABASE_CLIENTS = set(
    """psql pgcli mysql mariadb mycli sqlite3 duckdb sqlcmd sqlplus cqlsh clickhouse-client
    mongo mongosh redis-cli""".split()
)
# Matched against the start of `effects.subcommands`.
_BY_SUBCOMMAND: list[tuple[str, Hazard]] = [
    (r"killall5", ("block", "kills every process")),
    (r"diskutil (?:erase\w+|zerodisk|randomdisk|secureerase|partitiondisk|reformat)", ("block", "erases a disk")),
    (
        r"shutdown|reboot|poweroff|halt|kexec|(?:tel)?init [016]"
        r"|(?:systemctl|loginctl|launchctl) (?:start |isolate )?(?:reboot|poweroff|halt|kexec|soft-reboot|suspend"
        r"|hibernate|rescue|emergency)(?:\.target)?",
        ("ask", "shuts down or restarts the machine"),
    ),
    (
        r"dropdb|pg_dropcluster|mysqladmin (?:.* )?drop|(?:rails|rake) db:(?:drop|reset|purge)\S*"
        r"|(?:\w+ )?prisma migrate reset|(?:\S+ )?manage\.py (?:flush|reset_db)|php artisan (?:db:wipe|migrate:fresh)"
        r"|aws (?:rds delete-db-\w+|dynamodb delete-table)|gcloud sql \w+ delete|heroku pg:reset",
        ("ask", "drops a database"),
    ),
    (
        r"(?:docker|podman) volume (?:rm|remove|prune)|(?:lv|vg|pv)remove|(?:zfs|zpool) destroy|btrfs subvolume delete"
        r"|kubectl delete (?:pvc?|persistentvolume\w*|ns|namespaces?)(?:/\S+)?|aws (?:ec2 delete-volume|s3 rb)"
        r"|gcloud compute disks delete|diskutil apfs delete\w+",
        ("ask", "deletes a volume"),
    ),
    (r"(?:terraform|tofu|pulumi) destroy", ("ask", "destroys infrastructure, with its databases and volumes")),
    (
        r"kubectl delete|helm (?:uninstall|delete)|(?:docker|podman) system prune",
        ("warn", "deletes resources for good"),
    ),
]
_SUBCOMMANDS = [(re.compile(f"(?:{pattern})(?: |$)", re.IGNORECASE), hazard) for pattern, hazard in _BY_SUBCOMMAND]
_DROPS = re.compile(
    r"\bdrop\s+(?:database|schema|keyspace|table)\b|\bdropDatabase\b|\bflush(?:all|db)\b", re.IGNORECASE
)
_FORKS_FOREVER = re.compile(r"fork\s+while\s+(?:fork|1)|(?:while\s*\(?(?:True|1)\)?|loop)\s*[:{]\s*(?:os\.)?fork\b")
_SWEEPS = re.compile(r"\b(?:delete\s+from|update\s+\S+\s+set|truncate)\s", re.IGNORECASE)


def of(call: Call) -> Iterator[Hazard]:
    if call.args in (("--help",), ("--version",)) or call.argv == ("shutdown", "-c"):
        return
    words = effects.subcommands(call)
    yield from (hazard for pattern, hazard in _SUBCOMMANDS if pattern.match(words))
    if re.match(r"(?:docker|podman)(?:[- ]compose (?:.* )?down| system prune)", words) and options.parse(call.args).has(
        "-v --volumes"
    ):
        yield "ask", "deletes volumes"
    if _kills_everything(call):
        yield "block", "kills every process"
    if call.program in INTERPRETERS and any(map(_FORKS_FOREVER.search, call.args)):
        yield "block", "is a fork bomb"
    if call.program == "crontab" and "-r" in call.args:
        yield "warn", "removes every scheduled job"
    if call.program in _DATABASE_CLIENTS:
        yield from _statements(";".join((*call.args, call.stdin or "")))


def _statements(text: str) -> Iterator[Hazard]:
    code = re.sub(r"'[^']*'", "''", re.sub(r"(?<=;)-[ce](?=\w)", "", f";{text}"))
    if _DROPS.search(code):
        yield "ask", "drops a database or a table"
    if any(_SWEEPS.search(part) and not re.search(r"\bwhere\b", part, re.IGNORECASE) for part in code.split(";")):
        yield "warn", "changes every row of a table: it has no WHERE"


def _kills_everything(call: Call) -> bool:
    if call.program == "kill":
        first, *rest = call.args or ("",)
        processes = rest[1:] if first in ("-s", "-n", "--signal") else rest if first.startswith("-") else call.args
        return first not in ("-0", "-l") and bool({"-1", "1"} & set(processes))
    if call.program not in ("pkill", "killall"):
        return False
    args = [word for word in call.args if not re.fullmatch(r"-(?:\d+|[A-Z]{3,}\d?)", word)]
    parsed = options.parse(args, "-u -U --user --euid --uid -s --signal -g -G -P -t -F")
    if parsed.operands:
        return any(re.fullmatch(r"\^?(?:\.[*+]?)?\$?", pattern) for pattern in parsed.operands)
    return parsed.has("-u -U --user --euid --uid") and not parsed.has("-g -P -t -F")


def changes_disk(call: Call) -> bool:
    """For a disk tool: whether it does more than look."""
    parsed = options.parse(call.args)
    if call.program == "wipefs":
        return parsed.has("-a --all -o --offset") and not parsed.has("-n --no-act")
    if call.program == "badblocks":
        return parsed.has("-w")
    if call.program in ("cryptsetup", "hdparm", "nvme"):
        return bool(re.search(r"format|erase|sanitize|write", " ".join(call.args), re.IGNORECASE))
    if call.program.endswith("disk") or call.program == "parted":
        lists = parsed.given and parsed.only("-l --list -d --dump -p --print")
        return not lists and ("print" not in call.args or bool({"rm", "mklabel", "mkpart"} & set(call.args)))
    return True
