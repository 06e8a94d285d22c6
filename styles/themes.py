"""ttyl's own themes, and the colours that line-drawn widgets take from whichever theme is on."""

from collections.abc import Mapping
from dataclasses import dataclass

from rich.style import Style
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    "ttyl-dark",
    primary="#6cb6ff",
    secondary="#b69cf6",
    accent="#5fd7c0",
    success="#7fd18b",
    warning="#e9b85c",
    error="#f47a7a",
    foreground="#d9dee7",
    background="#14171d",
    surface="#1d222b",
    panel="#2a313d",
    dark=True,
)
LIGHT = Theme(
    "ttyl-light",
    primary="#0b62c4",
    secondary="#7445c7",
    accent="#087a6a",
    success="#1d7a36",
    warning="#9a6200",
    error="#c22f3a",
    foreground="#232830",
    background="#fcfcfa",
    surface="#f0f1ee",
    panel="#dfe2e0",
    dark=False,
)


@dataclass(frozen=True)
class Palette:
    text: Style
    muted: Style
    faint: Style
    primary: Style
    secondary: Style
    accent: Style
    success: Style
    warning: Style
    error: Style
    surface: Style  # this and the following set the background
    added: Style
    removed: Style

    @classmethod
    def of(cls, variables: Mapping[str, str]) -> "Palette":
        """From a theme's CSS variables."""
        background = Color.parse(variables["background"])

        def colour(name: str, strength: float = 1) -> str:
            return background.blend(Color.parse(variables[name]).with_alpha(1), strength).hex6

        inks = ("primary", "secondary", "accent", "success", "warning", "error")
        return cls(
            text=Style(color=colour("foreground")),
            muted=Style(color=colour("foreground", 0.62)),
            faint=Style(color=colour("foreground", 0.28)),
            **{name: Style(color=colour(name)) for name in inks},
            surface=Style(bgcolor=colour("surface")),
            added=Style(bgcolor=colour("success", 0.16)),
            removed=Style(bgcolor=colour("error", 0.16)),
        )
