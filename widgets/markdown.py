"""A piece of Markdown as rows. It is only ever text: HTML is shown as written, and a link shows its address."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from ttyl.styles.themes import Palette
from ttyl.text import visible
from ttyl.widgets.highlight import code_rows
from ttyl.widgets.rows import BLANK, Row, indented, strip_of, wrapped

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_EMPHASIS = {"strong": Style(bold=True), "em": Style(italic=True), "s": Style(strike=True)}
_NARROWEST_COLUMN = 6


def code_blocks(source: str) -> list[str]:
    return [
        token.content.removesuffix("\n") for token in _PARSER.parse(source) if token.type in ("fence", "code_block")
    ]


def markdown_rows(source: str, width: int, palette: Palette) -> list[Row]:
    return _Renderer(palette).blocks(SyntaxTreeNode(_PARSER.parse(visible(source))), width)


class _Renderer:
    def __init__(self, palette: Palette) -> None:
        self._palette = palette

    def blocks(self, parent: SyntaxTreeNode, width: int, *, tight: bool = False) -> list[Row]:
        rows: list[Row] = []
        for node in parent.children:
            rows += [BLANK] * (bool(rows) and not tight) + self._block(node, width)
        return rows

    def _block(self, node: SyntaxTreeNode, width: int) -> list[Row]:
        palette = self._palette
        match node.type:
            case "heading":
                ink = palette.primary if node.tag in ("h1", "h2") else palette.text
                return wrapped(self._inline(node, ink + Style(bold=True, underline=node.tag == "h1")), width)
            case "fence" | "code_block":
                return code_rows(node.content.removesuffix("\n"), (*node.info.split(), "")[0], width, palette)
            case "blockquote":
                return indented(self.blocks(node, width - 2), Text("▎ ", palette.faint))
            case "bullet_list" | "ordered_list":
                return self._list(node, width)
            case "table":
                return self._table(node, width)
            case "hr":
                return [Row(strip_of(Text("─" * width, palette.faint)))]
        return wrapped(self._inline(node), width)

    def _inline(self, parent: SyntaxTreeNode, style: Style | None = None) -> Text:
        text, palette = Text(), self._palette
        for node in parent.children:
            if node.type in ("softbreak", "hardbreak"):
                text.append("\n")
            elif node.type in ("text", "code_inline"):  # an entity such as &#27; has become its character by now
                text.append(visible(node.content), palette.accent if node.type == "code_inline" else None)
            elif node.type in ("link", "image"):
                label = self._inline(node, palette.primary + Style(underline=True))
                address = visible(str(node.attrs.get("href") or node.attrs.get("src")))
                text.append_text(label).append("" if label.plain == address else f" ({address})", palette.muted)
            else:
                text.append_text(self._inline(node, _EMPHASIS.get(node.type)))
        if style:
            text.stylize_before(style)
        return text

    def _list(self, node: SyntaxTreeNode, width: int) -> list[Row]:
        rows: list[Row] = []
        for number, item in enumerate(node.children, start=int(node.attrs.get("start", 1))):
            mark = f"{number}. " if node.type == "ordered_list" else "• "
            body = self.blocks(item, width - len(mark), tight=True) or [BLANK]
            rows += indented(body, Text(mark, self._palette.primary), " " * len(mark), copied=True)
        return rows

    def _table(self, node: SyntaxTreeNode, width: int) -> list[Row]:
        lines = [line for section in node.children for line in section.children]
        head, *body = [
            [self._inline(cell, _EMPHASIS["strong"] if cell.type == "th" else None) for cell in line.children]
            for line in lines
        ]
        widths = [max(2, *(line[column].cell_len for line in (head, *body))) for column in range(len(head))]
        room = width - 3 * (len(head) - 1)
        if room < sum(min(each, _NARROWEST_COLUMN) for each in widths):
            return self._records(head, body, width)
        widest = next(limit for limit in range(width, 0, -1) if sum(min(each, limit) for each in widths) <= room)
        widths = [min(each, widest) for each in widths]
        rule = Row(strip_of(Text("─┼─".join("─" * each for each in widths), self._palette.faint)))
        to_right = ["right" in str(cell.attrs.get("style")) for cell in lines[0].children]
        drawn = [self._table_line(line, widths, to_right) for line in (head, *body)]
        return [*drawn[0], rule, *(row for line in drawn[1:] for row in line)]

    def _table_line(self, cells: list[Text], widths: list[int], to_right: list[bool]) -> list[Row]:
        columns = [wrapped(cell, width) for cell, width in zip(cells, widths, strict=True)]
        bar, rows = strip_of(Text(" │ ", self._palette.faint)), []
        for index in range(max(map(len, columns))):
            strips: list[Strip] = []
            for column, width, right in zip(columns, widths, to_right, strict=True):
                cell = (column[index] if index < len(column) else BLANK).strip
                gap = strip_of(Text(" " * (width - cell.cell_length)))
                strips += [bar, gap, cell] if right else [bar, cell, gap]
            rows.append(Row(Strip.join(strips[1:])))
        return rows

    def _records(self, head: list[Text], body: list[list[Text]], width: int) -> list[Row]:
        """A table with too many columns to fit, as a paragraph for each of its lines."""
        separator = Text(" · ", self._palette.faint)
        records = [
            separator.join(Text.assemble(name, ": ", cell) for name, cell in zip(head, line, strict=True))
            for line in body
        ]
        return [row for record in records or [separator.join(head)] for row in (*wrapped(record, width), BLANK)][:-1]
