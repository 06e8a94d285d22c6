"""The base of widgets that draw their own rows in the theme's colours."""

from textual.widget import Widget

from ttyl.styles.themes import Palette


class Themed(Widget):
    ALLOW_SELECT = False
    _palette: Palette | None = None

    @property
    def palette(self) -> Palette:
        self._palette = self._palette or Palette.of(self.app.theme_variables)
        return self._palette

    def redraw(self) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, self._on_theme, immediate=False)

    def on_unmount(self) -> None:
        self.app.theme_changed_signal.unsubscribe(self)  # or the signal would keep every closed dialog alive

    def on_resize(self) -> None:
        self.redraw()

    def _on_theme(self, _: object) -> None:
        self._palette = None
        self.redraw()
