"""A one-line input."""

from textual import events
from textual.widgets import Input


class Field(Input):
    """Keeps keys in their order, and never puts a masked value on the clipboard."""

    def __init__(
        self, value: str = "", placeholder: str = "", *, password: bool = False, id: str | None = None
    ) -> None:
        super().__init__(value, placeholder, password=password, id=id, select_on_focus=False)
        self.cursor_blink = False

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "backspace":  # as a binding, it would be overtaken by the letters typed after it
            event.stop()
            event.prevent_default()
            self.action_delete_left()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self.password and action in ("copy", "cut"))
