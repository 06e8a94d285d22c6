"""The least that a Textual app can do: an input, and the end of a command's output, thirty times a second."""

import asyncio
import subprocess

from rich.segment import Segment
from textual.app import App
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import TextArea


class Tail(Widget):
    lines = ()

    def render_line(self, y):
        return Strip([Segment(self.lines[y] if y < len(self.lines) else "")])


class Input(TextArea):
    def on_key(self, event):
        if event.key == "enter":
            event.prevent_default()
            self.run_worker(self.app.execute(self.text))
            self.clear()


class Floor(App):
    CSS = "Tail { height: 1fr; } Input { height: 3; }"
    recent = b""

    def compose(self):
        yield Tail()
        yield Input(placeholder="Ask anything")

    def draw(self):
        tail = self.query_one(Tail)
        tail.lines = self.recent.decode(errors="replace").splitlines()[-tail.size.height :]
        tail.refresh()

    async def execute(self, command):
        frames = self.set_interval(1 / 30, self.draw)
        await asyncio.to_thread(self.spool, command)
        frames.stop()
        self.draw()

    def spool(self, command):
        process = subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, bufsize=0, pipesize=1 << 20)
        with process, open(f"{process.pid}.log", "wb", buffering=0) as log:
            while data := process.stdout.read(1 << 18):
                log.write(data)
                self.recent = (self.recent + data[-4096:])[-4096:]


if __name__ == "__main__":
    Floor().run()
