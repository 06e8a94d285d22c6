"""What a question looks like."""

import re
from typing import Literal

Shape = Literal["unmistakable", "question", "repl", "open"]
LONGEST_PROMPT = 300

_SECRET = re.compile(
    r"pass ?(word|phrase|code)|passwd|\bpass\b|\bpin\b|\b[th]?otp\b|\b[2m]fa\b|\bpwd\b"
    r"|(verification|security|authenticat\w+|one[- ]time|recovery|backup|\d[- ]digit) code"
    r"|(token|secret|(api|access|private|license|encryption|unseal)[ _-]?key)\b(?![ _-]?(name|id|file|path|type|size))"
    r"|passwor[dt]|kennwort|mot de passe|phrase (secrète|de passe)|contraseña|contrasenya"
    r"|\bsenha\b|palavra[- ](passe|chave)"
    r"|parola|wachtwoord|lösenord|adgangskode|passord|salasana|hasło|\bheslo|jelszó|şifre|lozinka|geslo|kata sandi"
    r"|mật khẩu|парол|лозинка|κωδικός|συνθηματικό|סיסמ|ססמ|كلمة (ال)?(مرور|سر)|رمز عبور|گذرواژه|पासवर्ड|รหัสผ่าน"
    r"|密码|密碼|口令|パスワード|パスフレーズ|暗証番号|암호|비밀번호",
    re.IGNORECASE,
)
_YES_NO = re.compile(
    r"[\[(]\s*(y|yes|j|ja|o|oui|s|sí|si|sim|д|да)\s*(?:/|\||,| or )\s*(n|no|nein|non|não|н|нет)\b", re.I
)
_CHOICE = re.compile(r"[\[(]\w{1,12}(?:[/,|] ?[\w?\[\]]{1,16})+[\])]|\[\w\]\w+, \[\w\]\w+")
_ANY_KEY = re.compile(r"\b(press|hit|type|strike)\b.{0,20}\b(key|enter|return|space)\b|^--more--|^\(end\)", re.I)
_OPTIONAL_KEY = re.compile(r"\bto (quit|stop|exit|cancel|abort|show|restart|re-?run|reload)\b|\bfor help\b", re.I)
_QUESTION_END = re.compile(r"[:?：？](\s*[\[(][^\[\]()]*[\])])?\s*$|^\? \S")
_REPL_END = re.compile(r"(?:[>›»❯$#]|[^\d\s]%|^\(\w+\)|^\.\.\.) ?$")
_PROGRESS = re.compile(r"\d ?%|\[\d+/\d+\]|\(\d+/\d+\)|\d/s\b|[⠀-⣿█▉▊▋▌▍▎▏━]|[=#]{4}|\w ?(\.\.\.|…)[. ]*$")
_MENU_HINT = re.compile(r"arrow.keys|[↑↓]|<space>|space to (select|toggle)", re.IGNORECASE)
_MENU_MARK = re.compile(r"^[\s│|]*(?:[❯›>●◉◯○▸▶►→»?◆]|\([ *•]\)|\[[ x]\])\s+\S|\?\s*$", re.MULTILINE)
_WATCHER = re.compile(r"watch (mode|usage)|(waiting|watching) for (file )?changes", re.IGNORECASE)


def shape_of(line: str) -> Shape | None:
    """How much the unfinished line at the cursor looks like a prompt."""
    if not line.strip() or len(line) > LONGEST_PROMPT:
        return None
    if yes_no(line) or (asks_for_key(line) and not _OPTIONAL_KEY.search(line)):
        return "unmistakable"
    if _QUESTION_END.search(line):
        return "unmistakable" if asks_for_secret(line) else "question"
    if _PROGRESS.search(line) or _OPTIONAL_KEY.search(line):
        return None
    if _CHOICE.search(line):
        return "question"
    return "repl" if _REPL_END.search(line) else "open"


def yes_no(line: str) -> tuple[str, str] | None:
    """What to type for yes and for no."""
    match = _YES_NO.search(line)
    return (match[1].lower(), match[2].lower()) if match else None


def asks_for_secret(line: str) -> bool:
    return bool(_SECRET.search(line[-LONGEST_PROMPT:])) and not yes_no(line) and not asks_for_key(line)


def is_secret_prompt(line: str) -> bool:
    """It names a secret and stands waiting, unlike a line that merely mentions one."""
    return asks_for_secret(line) and (line.endswith(" ") or shape_of(line) not in (None, "open"))


def asks_for_key(line: str) -> bool:
    return bool(_ANY_KEY.search(line)) and not _QUESTION_END.search(line)


def is_menu(text: str, *, cursor_hidden: bool) -> bool:
    last_lines = "\n".join(line[:LONGEST_PROMPT] for line in text.rstrip().split("\n")[-15:])
    if _WATCHER.search(last_lines):
        return False
    return bool(_MENU_MARK.search(last_lines) and (cursor_hidden or _MENU_HINT.search(last_lines)))
