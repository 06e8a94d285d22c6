"""What well-known programs evidently do: the files they write, the work they discard, the network they need."""

import re

from ttyl.shell.safety import git, options
from ttyl.shell.safety.calls import READ, TOKEN, WRITE, Call

NETWORK_CLIENTS = set(
    "curl wget http https xh nc ncat netcat socat telnet ftp lftp sftp scp ssh mosh rclone mail mailx sendmail".split()
)

_WRITES_ALL = {
    **dict.fromkeys((WRITE, "rm", "rmdir", "unlink", "tee", "mv", "mkfifo", "chmod", "chown", "chgrp"), ""),
    "touch": "-d -r -t",
    "mkdir": "-m",
    "truncate": "-s -r",
    "shred": "-n -s",
}
_WRITES_LAST = {"cp", "ln", "install", "rsync", "ddrescue"}
_WRITES_OPTION = {"curl": "-o --output", "wget": "-O --output-document -P", "sort": "-o --output", "unzip": "-d"}

_NEEDS_PRIVILEGE = re.compile(
    r"(?:sudo|sudoedit|su|doas|pkexec|run0|runuser|passwd|systemctl|service|launchctl|journalctl|mount|umount|crontab"
    r"|kill|pkill|killall|ps|pgrep|lsof|ss|netstat|tmux|screen|open|xdg-open|ssh-add|gpg|docker|docker-compose|podman"
    r"|shutdown|reboot|poweroff|halt)(?: |$)"
)
_NEEDS_NETWORK = re.compile(
    r"(?:ping6?|dig|nslookup|host|whois|traceroute|mtr|nmap|ssh-copy-id|ssh-keyscan|gh|glab|aws|gcloud|gsutil|az|kubectl"
    r"|helm|ansible(?:-playbook)?|psql|mysql|mariadb|redis-cli|mongosh|apt|apt-get|dnf|yum|pacman|apk|zypper|brew|snap"
    r"|flatpak|pipx|uvx|rustup|twine|yarn$"
    r"|(?:npm|pnpm|yarn|bun) (?:i|install|ci|add|update|up|upgrade|publish|login|audit|outdated|view|info|create|dlx)"
    r"|(?:pip[\d.]*|python[\d.]* pip|uv pip) (?:install|download|sync|compile)|uv (?:add|sync|lock|publish|tool|python)"
    r"|(?:poetry|pipenv|pdm|conda|mamba|micromamba|gem|bundle|composer|cargo) "
    r"(?:install|add|update|lock|create|require|fetch|publish|push|search)|go (?:get|install|mod (?:download|tidy))"
    r"|(?:terraform|tofu) (?:init|plan|apply|destroy)|git (?:push|pull|fetch|clone|ls-remote|lfs|send-email"
    r"|submodule (?:add|update)|remote (?:update|show|prune)))(?: |$)"
)
_WRITES_GIT_CONFIG = re.compile(r"git (?:init|config|remote|worktree)(?: |$)")


def subcommands(call: Call) -> str:
    """The program and its operands, without options: `git -C src push -f origin` is `git push origin`."""
    if call.program == "git":
        name, args = git.subcommand(call.args)
        return " ".join(["git", name, *options.parse(args).operands[:8]])
    valued = "-n --namespace --context -H --host -f --file --profile --region --project --prefix -C"
    valued = valued if call.program in ("kubectl", "docker", "docker-compose", "aws", "gcloud", "npm") else ""
    return " ".join([call.program, *options.parse(call.args, valued).operands[:8]])


def written(call: Call) -> list[str]:
    """The words that name files which the call writes or removes."""
    program = call.program
    if program in _WRITES_ALL:
        parsed = options.parse(call.args, _WRITES_ALL[program])
        skipped = program.startswith("ch") and not parsed.has("--reference") and len(parsed.operands) > 1
        return parsed.operands[skipped:] + parsed.values("--target-directory")
    if program in _WRITES_LAST:
        parsed = options.parse(call.args, "" if program == "rsync" else "-t --target-directory -m -o -g")
        return (program != "rsync" and parsed.values("-t --target-directory")) or parsed.operands[1:][-1:]
    if program in _WRITES_OPTION:
        return options.parse(call.args, _WRITES_OPTION[program]).values(_WRITES_OPTION[program])
    if program == "dd":
        return [word.removeprefix("of=") for word in call.args if word.startswith("of=")]
    if program in ("sed", "perl"):
        parsed = options.parse(call.args, "-e --expression -f")
        return parsed.operands[not parsed.has("-e --expression -f") :] if parsed.has("-i --in-place") else []
    return []


def uses_network(call: Call) -> bool:
    if call.program in (READ, WRITE):
        return call.args[0].startswith(("/dev/tcp/", "/dev/udp/"))
    if call.program == "rsync":
        return any(map(is_remote_path, call.args))
    return call.program in NETWORK_CLIENTS or subcommands(call).startswith(
        ("gh gist", "aws s3", "gsutil", "openssl s_c")
    )


def is_remote_path(word: str) -> bool:
    return bool(re.match(r"[^/-][^/]*:", word))


def leaves_sandbox(call: Call) -> str | None:
    """What the call needs that the sandbox withholds."""
    if call.args in (("--version",), ("--help",)):
        return None
    words = subcommands(call)
    if re.fullmatch(rf"kill(?: (?:{TOKEN}|%\S*))+", words):  # its own background jobs
        return None
    if uses_network(call) or _NEEDS_NETWORK.match(words):
        return "the network"
    if _NEEDS_PRIVILEGE.match(words):
        return "privileges, services or processes outside the sandbox"
    if _WRITES_GIT_CONFIG.match(words) and git.reads(call) is None:
        return "to change git's config"
    return None
