"""Markdown that extends ttyl: slash commands, skills, and AGENTS.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ttyl import paths
from ttyl.config import config_folders
from ttyl.errors import TtylError
from ttyl.shell.safety.credentials import is_credentials
from ttyl.text import one_line
from ttyl.tools.disk import read_markdown, resolve

GUIDANCE_CHARACTERS = 64_000
_MOST_SKILLS = 100
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_DESCRIPTION = re.compile(r"^description[ \t]*:[ \t]*(?:[>|][-+]?[ \t]*$)?(.*(?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"\$(ARGUMENTS\b|[1-9](?!\d|[.,]\d))")  # $10 and $1.50 are prices


@dataclass(frozen=True)
class PromptFile:
    path: Path
    description: str
    body: str

    def expand(self, arguments: str) -> str:
        """Arguments that the file has no place for are added at its end."""
        arguments = arguments.strip()
        if not _PLACEHOLDER.search(self.body):
            return f"{self.body}\n\n{arguments}".strip()
        values = {str(number): word for number, word in enumerate(_words(arguments), 1)} | {"ARGUMENTS": arguments}
        return _PLACEHOLDER.sub(lambda match: values.get(match[1], ""), self.body)


@dataclass
class Library:
    """Loads the files that apply in a workspace. One that cannot be used is left out, and noted in `problems`."""

    workspace: Path
    problems: list[str] = field(default_factory=list)

    def commands(self) -> dict[str, PromptFile]:
        return {"-".join(file.path.stem.split()): file for file in self._prompt_files("commands/*.md")}

    def skills(self) -> dict[str, PromptFile]:
        skills = {file.path.parent.name: file for file in self._prompt_files("skills/*/SKILL.md")}
        if len(skills) > _MOST_SKILLS:
            self.problems.append(f"There are {len(skills)} skills. The model is offered the first {_MOST_SKILLS}.")
        return dict(sorted(skills.items())[:_MOST_SKILLS])

    def guidance(self) -> dict[Path, str]:
        """AGENTS.md and CLAUDE.md, the most general first. The shortest files have the first claim on the limit."""
        texts: dict[Path, str] = {}
        for folder in (paths.config_dir(), *paths.from_repository_root(self.workspace)):
            for path in (folder / "AGENTS.md", folder / "CLAUDE.md"):
                if (text := self._read(path)) and text not in texts.values():
                    texts[path] = text
        room = GUIDANCE_CHARACTERS
        for done, path in enumerate(sorted(texts, key=lambda path: len(texts[path]))):
            share = min(len(texts[path]), room // (len(texts) - done))
            room -= share
            if share < len(texts[path]):
                texts[path] = f"{texts[path][:share]}\n[Cut here to fit. Read the file for the rest.]"
                self.problems.append(f"{path} is cut short: the limit for all is {GUIDANCE_CHARACTERS:,} characters.")
        return texts

    def _prompt_files(self, pattern: str) -> Iterator[PromptFile]:
        for folder in config_folders(self.workspace):
            for path in sorted(folder.glob(pattern)):
                if not path.name.startswith(".") and (text := self._read(path)):
                    yield _parsed(path, text)

    def _read(self, path: Path) -> str:
        try:
            target, root = resolve(path.parent, path.name), paths.from_repository_root(self.workspace)[0]
            text = read_markdown(path)
            # A cloned repository must not be able to send the model a file of the user's by linking to it.
            is_in_bounds = path.is_relative_to(paths.config_dir()) or target.is_relative_to(root.resolve())
            if is_credentials(target) or not is_in_bounds:
                raise TtylError(f"{path} links to {target}, which is outside the repository or holds credentials.")
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except (OSError, TtylError) as error:
            self.problems.append(f"Left out: {error}")
            return ""
        return text


def prompt_commands(workspace: Path) -> dict[str, PromptFile]:
    """By name, without the slash. A trusted repository's replace the user's own."""
    return Library(workspace).commands()


def _parsed(path: Path, text: str) -> PromptFile:
    front = _FRONT_MATTER.match(text)
    body = text[front.end() :].strip() if front else text
    stated = _DESCRIPTION.search(front[1]) if front else None
    description = re.sub(r"""(?s)\A(["'])(.*)\1\Z""", r"\2", stated[1].strip()) if stated else ""
    return PromptFile(path, one_line(description or body.partition("\n")[0].lstrip("# "), 1024), body)


def _words(arguments: str) -> list[str]:
    """Split at blanks. Quotes around words join them; an apostrophe or a backslash is only itself."""
    found = re.findall(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""", arguments)
    return ["".join(groups) for groups in found]
