"""ttyl's own themes, and the colours that line-drawn widgets take from whichever theme is on."""

from collections.abc import Mapping
from dataclasses import dataclass

from rich.style import Style
from rich.terminal_theme import TerminalTheme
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


def _ansi(theme: Theme, black: str, white: str) -> TerminalTheme:
    """A command's sixteen colours, in the theme's own hues."""
    hues = (black, theme.error, theme.success, theme.warning, theme.primary, theme.secondary, theme.accent, white)
    normal = [Color.parse(str(hue)).rgb for hue in hues]
    paper, ink = (Color.parse(str(each)).rgb for each in (theme.background, theme.foreground))
    return TerminalTheme(paper, ink, normal, [Color.parse("#7d8592").rgb, *normal[1:]])


ANSI_DARK, ANSI_LIGHT = _ansi(DARK, "#14171d", "#d9dee7"), _ansi(LIGHT, "#232830", "#a9afb8")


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
