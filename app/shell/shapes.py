"""What a question looks like. Only the end of a line is read, so the cost does not grow with its length."""

import re
from typing import Literal

Shape = Literal["unmistakable", "question", "repl", "open"]
LONGEST_PROMPT = 300
FIELD_LINES = 3  # a heading, the input, and a frame or hint

_SECRET = re.compile(
    r"(?:pass[ -]?(?:word|phrase|code)|passwd|\bpass\b|\bpin\b|\b[th]?otp\b|\b[2m]fa\b|\bpwd\b|\bcv[vc]\b"
    r"|(?:verification|security|auth\w*|one[- ]time|two[- ]factor|recovery|backup|\d[- ]digit) code"
    r"|(?:seed|recovery) phrase|mnemonic|token|secret|(?:api|access|private|license|encryption|unseal)[ _-]?key)"
    r"(?![a-z]|[ _-]?(?:name|id|file|path|type|size|length|lifetime|expiry|url|hint|store)\b)"
    r"|passwort|kennwort|mot de passe|phrase (?:secrète|de passe)|contraseña|contrasenya|frase de paso"
    r"|\bsenha\b|palavra[- ](?:passe|chave)"
    r"|parola|wachtwoord|lösenord|adgangskode|passord|salasana|hasło|\bheslo|jelszó|şifre|lozinka|geslo|kata sandi"
    r"|mật khẩu|парол|лозинка|κωδικός|συνθηματικό|סיסמ|ססמ|كلمة (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه|पासवर्ड|รหัสผ่าน"
    r"|密码|密碼|口令|パスワード|パスフレーズ|暗証番号|암호|비밀번호",
    re.IGNORECASE,
)
# In "Username for 'https://token.example'" or "Save to (/home/pin/key)", the word is not what is asked for.
_ADDRESS = re.compile(r"(?<![^\s'\"(\[])(?:\w+://|~?/|\./)\S*")
_ABOUT_A_FILE = re.compile(r"^\W*(?:\w+: )?(?:remove|overwrite|replace|delete|descend)\b", re.IGNORECASE)
_YES_NO = re.compile(
    r"[\[(]\s*(y|yes|j|ja|o|oui|s|sí|si|sim|д|да)\]?\s*(?:/|\||,| or )\s*\[?(n|no|nein|non|não|н|нет)\b", re.I
)
_DEFAULT = r"(?:\s*[\[(][^\[\]()]*[\])])?"
_CHOICE = re.compile(rf"(?:[\[(]\w{{1,12}}(?:[/,|] ?[\w?\[\]]{{1,16}})+[\])]{_DEFAULT} |\[\w\]\w+, \[\w\]\w+.*)$")
_ANY_KEY = re.compile(
    r"\b(?:press|hit|strike)\b.{0,20}\b(?:key|enter|return|space)\b|\btype any key|^--more--|\(end\)\s*$", re.I
)
_OPTIONAL_KEY = re.compile(
    r"\b(?:press|hit|ctrl)\b.{0,30}\b(?:to (?:quit|stop|exit|cancel|abort|skip|show|restart|re-?run|reload)|for help)",
    re.IGNORECASE,
)
_GO_ON = re.compile(r"\bto (?:continue|proceed|confirm|accept|install)\b", re.IGNORECASE)
_QUESTION_END = re.compile(rf"[:?：？؟]{_DEFAULT}\s*$|^\? \S")
_REQUEST = re.compile(r"\W*(?:please )?(?:enter|type|choose|select|pick)\b", re.IGNORECASE)
_REPL_END = re.compile(r"(?:[>›»❯$#]|[^\d\s]%|^\(\w+\)|^ *\.\.\.) ?$")
_PLAIN_REPL = re.compile(r"(?:[\w)\]]=?>|>>>|[›»❯]|^>|^\(\w+\)|=#) $")
_PROGRESS = re.compile(r"\d ?%|\[\d+/\d+\]|\(\d+/\d+\)|\d/s\b|[⠀-⣿█▉▊▋▌▍▎▏━]|[=#]{4}|\w ?(?:\.\.\.|…)[. ]*$")
_MENU_HINT = re.compile(r"arrow.keys|[↑↓]|<space>|space to (?:select|toggle)", re.IGNORECASE)
_OPTION = re.compile(r"[\s│|]*(?:[❯›>●◉◯○◻◼▸▶►→»]|\([ *•]\)|\[[ x]\])\s*\S")
_FIELD_HEADING = re.compile(r"\s*(?:[?◆]|\[\?\])\s+\S")
_HEADING = re.compile(rf"{_FIELD_HEADING.pattern}|.*\?\s*$")
_WATCHER = re.compile(r"watch (?:mode|usage)|(?:waiting|watching) for (?:file )?changes", re.IGNORECASE)
_MENU_LINES = 25


def shape_of(line: str) -> Shape | None:
    """How much the unfinished line at the cursor looks like a prompt."""
    if len(line) > LONGEST_PROMPT or not line.strip():
        return None
    optional = _OPTIONAL_KEY.search(line) and not _GO_ON.search(line)
    if yes_no(line) or (asks_for_key(line) and not optional):
        return "unmistakable"
    progress = _PROGRESS.search(line)
    if _QUESTION_END.search(line) and not (progress and line.rstrip().endswith(("]", ")"))):
        return "unmistakable" if asks_for_secret(line) else "question"
    if progress or optional:
        return None
    if _CHOICE.search(line) or _PLAIN_REPL.search(line) or (_REQUEST.match(line) and line.endswith(" ")):
        return "question"
    return "repl" if is_repl(line) else "open"


def is_repl(line: str) -> bool:
    return bool(_REPL_END.search(line[-LONGEST_PROMPT:]))


def is_question(line: str) -> bool:
    """A whole line that asks, unlike a heading such as "Changed files:"."""
    line = line[-LONGEST_PROMPT:]
    return shape_of(line) == "unmistakable" or line.endswith(("?", "？")) or bool(_REQUEST.match(line))


def offers_choice(line: str) -> bool:
    return bool(yes_no(line) or _CHOICE.search(line[-LONGEST_PROMPT:].rstrip(":? ") + " "))


def yes_no(line: str) -> tuple[str, str] | None:
    """What to type for yes and for no."""
    match = _YES_NO.search(line[-LONGEST_PROMPT:])
    return (match[1].lower(), match[2].lower()) if match else None


def names_secret(text: str) -> bool:
    return bool(_SECRET.search(_ADDRESS.sub("", text[-LONGEST_PROMPT:])))


def asks_for_secret(line: str) -> bool:
    line = line[-LONGEST_PROMPT:]
    return names_secret(line) and not (offers_choice(line) or asks_for_key(line) or _ABOUT_A_FILE.match(line))


def is_secret_prompt(line: str) -> bool:
    """It names a secret and stands waiting, unlike a line that merely mentions one."""
    return asks_for_secret(line) and (line.endswith(" ") or shape_of(line) not in (None, "open"))


def asks_for_key(line: str) -> bool:
    line = line[-LONGEST_PROMPT:]
    return bool(_ANY_KEY.search(line)) and not _QUESTION_END.search(line)


def form_of(text: str, *, cursor_hidden: bool) -> list[str]:
    """The lines of the menu or input field with which `text` ends, from its heading on. Empty if there is none."""
    lines = [line[:LONGEST_PROMPT] for line in text.rstrip().rsplit("\n", _MENU_LINES)[-_MENU_LINES:]]
    start = max((number for number, line in enumerate(lines) if _HEADING.match(line)), default=None)
    if start is None:  # only the last paragraph counts then, as npm's banner starts with ">" too
        start = max((number + 1 for number, line in enumerate(lines) if not line.strip()), default=0)
        is_form = len(lines) - start > 1 and any(map(_OPTION.match, lines[start:]))
    elif lines[start].startswith("◆"):  # clack marks a finished step alike, but closes only an open one's frame
        is_form = any(line.startswith("└") for line in lines[start:])
    else:
        is_form = len(lines) - start <= FIELD_LINES or has_options(lines[start:])
    takes_keys = cursor_hidden or any(map(_MENU_HINT.search, lines[start:]))
    return lines[start:] if is_form and takes_keys and not any(map(_WATCHER.search, lines)) else []


def is_field_heading(line: str) -> bool:
    """As prompt libraries write it: "? Name"."""
    return bool(_FIELD_HEADING.match(line))


def has_options(form: list[str]) -> bool:
    return any(map(_OPTION.match, form[1:])) or any(map(_MENU_HINT.search, form))
