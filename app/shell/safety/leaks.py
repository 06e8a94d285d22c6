"""Spotting credentials on their way to the network."""

import os
import re

from ttyl.shell.safety import credentials, effects, files, options
from ttyl.shell.safety.calls import FOUND, UNKNOWN, WRITE, Call, is_exact, shown
from ttyl.shell.safety.wrappers import SSH_VALUED

# Options whose file is used to log in, or is written: it isn't sent.
_NOT_SENT = {
    **dict.fromkeys(("ssh", "mosh"), SSH_VALUED),
    **dict.fromkeys(("scp", "sftp"), "-i -F -o -P -J"),
    "rsync": "-e --rsh --exclude",
    "curl": "-o --output -E --cert --key --cacert --netrc-file -K --config",
    "wget": "-O --output-document --certificate --private-key --ca-certificate",
    "openssl": "-key -cert -CAfile",
}
_KEEPS_CONTENT_TO_ITSELF = {"ls", "stat", "test", "[", "[[", "wc", "du", "file", "echo", "printf", "cd", "chmod", WRITE}


def first(calls: list[Call]) -> str | None:
    """A sentence about the first call that would send credentials."""
    senders = [index for index, call in enumerate(calls) if effects.uses_network(call)]
    if not senders:
        return None
    to_socket = any(calls[index].program == WRITE for index in senders)
    flowing = next(filter(None, (_printed(call) for call in calls if call.captured or to_socket)), None)
    for call in (calls[index] for index in senders):
        takes_input = (
            call.stdin is not None or call.program == WRITE or re.search(f"{UNKNOWN}|/dev/fd/", "".join(call.args))
        )
        if secret := named(call, _sent(call)) or (flowing if takes_input else None):
            return f"`{call}` may send {shown(secret)} over the network."
    return None


def _sent(call: Call) -> list[str]:
    not_sent = _NOT_SENT.get(call.program, "")
    parsed = options.parse(call.args, f"{not_sent} -d -F -T" if call.program == "curl" else not_sent)
    if call.program in ("ssh", "mosh"):
        return []  # its operands run on the host
    operands = parsed.operands[:-1] if call.program in ("scp", "rsync") else parsed.operands
    words = operands + [value for option, value in parsed.given if option not in not_sent.split()]
    words = [word for word in words if "://" not in word and not re.match(r"[\w.@-]+:[~/.\w]", word)]
    return words + [re.split("[@<]", word)[-1].partition(";")[0] for word in words if re.search("[@<]", word)]


def _printed(call: Call) -> str | None:
    if call.wraps or call.program in _KEEPS_CONTENT_TO_ITSELF or effects.uses_network(call):
        return None
    if call.argv in (("env",), ("printenv",), ("set",), ("export",), ("export", "-p")):
        return "the environment's secrets"
    return named(call, [word.removeprefix("if=") for word in call.args])


def named(call: Call, words: list[str]) -> str | None:
    """The first of the words that names a credentials file."""
    for word in filter(None, words):
        for path in files.expand(word.replace(FOUND, ""), call.site):
            local = not call.site.host and is_exact(path)
            if credentials.is_credentials(path.replace(UNKNOWN, "").rstrip("/")) or (
                local and credentials.is_credentials(os.path.realpath(path))
            ):
                return word
    return None
