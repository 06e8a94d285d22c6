"""`ttyl trust`: accept the repository's .ttyl folder, and say what that turns on."""

from ttyl.config import trust
from ttyl.surfaces.launch import Launch
from ttyl.text import visible


def run(launch: Launch) -> int:
    folder = trust(launch.workspace)
    files = [path for pattern in ("config.toml", "commands/*.md", "skills/*/SKILL.md") for path in folder.glob(pattern)]
    lines = [f"Trusted {folder}", *(f"  {path.relative_to(folder)}" for path in sorted(files))]
    print(visible("\n".join(lines)))
    print("If its config.toml changes, the folder is ignored until you trust it again.")
    launch.config()  # a fault in what has just come into effect is best heard of now
    return 0
