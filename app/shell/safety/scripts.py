"""The small languages inside arguments: sed and awk programs, and search patterns."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from ttyl.shell.safety.calls import is_exact
from ttyl.shell.safety.options import Options

MAX_SCRIPT = 4_000

# Groups repeat inside (?>...), since Python before 3.11.5 gets `(...)*+` wrong.
# A delimiter inside brackets, as in `s/[/]/x/`, doesn't end the expression.
_BRACKETS = r"\[\^?+\]?+(?>(?:\[:\w+:\]|\[(?![.=:])|[^]\n[])*)\]"
_SED_ADDRESS = rf"(?>[\d$~+]++|/(?>(?:\\.|{_BRACKETS}|[^\\/\n[])*)/[IM]*+|)"  # or none
_SED_COMMAND = re.compile(
    rf"""[\s;]*+{_SED_ADDRESS}\s*+(?>,\s*+{_SED_ADDRESS}|)[\s!]*+
    (?: [{{}}pPdDnNgGhHxz=F] | [lqQ]\ ?\d*+ | [:btT]\ ?\w*+(?=[;\n]|\Z) | [aic](?:\\\n)?[^\n\\]*+(?=\n|\Z)
      | [sy](?P<mark>[^\w\s\\[])(?>(?:\\.|{_BRACKETS}|(?!(?P=mark))[^\\\n[])*)(?P=mark)
        (?>(?:\\.|(?!(?P=mark))[^\\\n])*)(?P=mark)[gpiImM\d]*+
    )[\s;]*+""",
    re.VERBOSE,
)
# A slash opens a regular expression only where no operand comes before it.
_AWK_LITERAL = re.compile(r'"(?>(?:\\.|[^"\\\n])*)"|(?:^|(?<=[(,~!{};&|\n]))\s*+/(?>(?:\\.|[^/\\\n])+)/|#[^\n]*+')
_AWK_UNSAFE = re.compile(r"\b(?:system|getline|ARGV|ARGC|ENVIRON|SYMTAB|extension)\b|@|(?<!\|)\|(?!\|)")


def sed_only_prints(script: str) -> bool:
    """True if it is made only of commands that neither write, read nor run anything (so no w, r or e)."""
    position = 0
    while position < len(script) <= MAX_SCRIPT and (command := _SED_COMMAND.match(script, position)):
        position = command.end()
    return position == len(script)


def awk_only_prints(program: str) -> bool:
    if len(program) > MAX_SCRIPT or not is_exact(program) or re.search(r"system\s*\(|getline", program):
        return False
    code = _AWK_LITERAL.sub(" 0 ", program.replace("\\\n", ""))
    if _AWK_UNSAFE.search(code) or (re.search(r'/[^/\n]*"', program) and '"' in code):
        return False
    count = 1
    while count:  # inside parentheses `>` compares
        code, count = re.subn(r"\((?:(?!print)[^()])*\)", " 0 ", code)
    return not re.search(r"print(?:[,&|]\s*\n|[^;}\n])*>", code)


def search_filter(parsed: Options, patterns: list[str], *, is_rg: bool, quiet: bool) -> Callable[[str, str], bool]:
    """For grep and rg: whether the search could print a line of a file with this name and text. Errs towards yes."""
    globs = [glob for glob in parsed.values("-g --glob --include") if not glob.startswith("!")]
    skips_hidden = is_rg and not globs and not parsed.has("-u -. --hidden --unrestricted --iglob")
    prints_anything = parsed.has("-v --invert-match -f --file --passthru")

    def shows(name: str, text: str) -> bool:
        if quiet or (skips_hidden and name.startswith(".")):
            return False
        if any(fnmatchcase(name, glob) for glob in parsed.values("--exclude") if not globs):
            return False
        if globs and not any(re.search("[{/]", glob) or fnmatchcase(name, glob) for glob in globs):
            return False
        return prints_anything or any(_may_match(pattern, text.lower()) for pattern in patterns)

    return shows


def _may_match(pattern: str, text: str) -> bool:
    """Whether some alternative has all its plain words in the text. The pattern itself is never run."""
    if re.search(r"\)\\?[?*{]|\(\?|\\[xpPuQ0]", pattern):
        return True
    plain = re.sub(r"\[\^?\]?(?:\[:\w+:\]|[^]])*\]|\\[a-zA-Z\d]|.?\\?\{[\d,]*\\?\}|.\\?[?*]", " ", pattern.lower())
    return any(all(word in text for word in re.findall(r"\w+", choice)) for choice in re.split(r"[|\n]", plain))
