"""Parsing bash.

tree-sitter-bash misreads many words and here-documents without reporting an error, and so hides commands.
The scanner here therefore reads each simple command itself, and the grammar parses the outline that is left:
`if c ; then c | c ; fi`.
"""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ttyl.shell.safety import tree
from ttyl.shell.safety.lexer import MAX_DEPTH, TOO_DEEP, Lexer
from ttyl.shell.safety.tree import Node, Redirect, Simple, Text, TooComplex, Word

if TYPE_CHECKING:
    import tree_sitter

MAX_COMMANDS = 2_000
TOO_MANY = f"it runs more than {MAX_COMMANDS:,} commands"

_END = r"(?=[ \t\n;&|()<>]|\Z)"
_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r";;&|;;|;&|&&|\|\||\|&|&(?!>)|[;|()\n]")
_KEYWORD = re.compile(rf"(?:if|then|elif|else|fi|while|until|do|done|for|select|case|esac|\[\[|[{{}}]){_END}")
_MODIFIER = re.compile(rf"(?:!|time(?:[ \t]+-p)?(?![ \t]+-)|coproc(?:[ \t]+\w+(?=[ \t]+[{{(]))?){_END}")
_FUNCTION = re.compile(r"function[ \t]+([^\s;&|()<>]+)(?:[ \t]*\([ \t]*\))?|([^\s;&|()<>'\"`$\\=]+)[ \t]*\([ \t]*\)")
_REDIRECT = re.compile(r"(\d*|\{\w+\})(<<<|<<-|<<|<>|<&|>&|>>|>\||&>>|&>|[<>](?!\())", re.ASCII)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.ASCII)
_LOOP_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_IN = re.compile(rf"in{_END}")
_ESAC = re.compile(rf"esac{_END}")
_TEST_END = re.compile(rf"\]\]{_END}")
_TEST_OPERATOR = re.compile(r"[&|()]|[<>](?!\()")
_LINE = re.compile(r"([^\n]*)\n?")
_CONTINUED_LINE = re.compile(r"((?:[^\\\n]|\\.?)*)\n?", re.DOTALL)


class _Token(NamedTuple):
    outline: str
    node: Node | None = None  # a command, or the header of a loop or function
    redirects: tuple[Redirect, ...] = ()  # after a token that closes a compound command


def parse(source: str, depth: int = 0) -> Node:
    return _Scanner(source, depth).script()


class _Scanner(Lexer):
    def __init__(self, source: str, depth: int = 0) -> None:
        super().__init__(source, depth)
        self._here_documents: list[tuple[Redirect, str, bool]] = []

    def script(self, *, in_parentheses: bool = False) -> Node:
        outer_documents, self._here_documents = self._here_documents, []
        tokens: list[_Token] = []
        parentheses = 0
        while self._skip_blanks():
            if in_parentheses and not parentheses and self.take(")"):
                break
            tokens += self._tokens()
            parentheses += {"(": 1, ")": -1}.get(tokens[-1].outline if tokens else "", 0)
            if self.depth + parentheses > MAX_DEPTH:
                raise TooComplex(TOO_DEEP)
            if len(tokens) > 2 * MAX_COMMANDS:
                raise TooComplex(TOO_MANY)
        else:
            self.broken |= in_parentheses
        self.broken |= bool(self._here_documents)
        self._here_documents = outer_documents
        node = _Outline(tokens).parse(self.depth)
        return tree.Unparsed(node) if self.broken else node

    def _skip_blanks(self, *, and_lines: bool = False) -> bool:
        self.match(_BLANKS)
        while and_lines and self.take("\n"):
            self._read_here_documents()
            self.match(_BLANKS)
        return self.at < len(self.source)

    def _tokens(self) -> list[_Token]:
        if (expression := self.arithmetic()) is not None:
            return [_command(":", (tree.Arithmetic(expression),), redirects=self._redirects())]
        if operator := self.match(_OPERATOR):
            return self._operator(operator[0])
        if modifier := self.match(_MODIFIER):
            return [_Token("", tree.Maybe(tree.Chain([])) if modifier[0] == "!" else None)]
        if keyword := self.match(_KEYWORD):
            return self._keyword(keyword[0])
        if function := self.match(_FUNCTION):
            return [_Token("f ( )", tree.Function(function[1] or function[2], tree.Chain([])))]
        return [_Token("c", self._simple())]

    def _operator(self, operator: str) -> list[_Token]:
        if operator == "\n":
            self._read_here_documents()
        if operator in (";;", ";&", ";;&"):
            return [_Token(";;"), *self._case_patterns()]
        return [_Token(operator, redirects=self._redirects() if operator == ")" else ())]

    def _keyword(self, keyword: str) -> list[_Token]:
        if keyword == "[[":
            return [self._test()]
        if keyword in ("for", "select"):
            return [self._loop_header()]
        if keyword == "case":
            self._skip_blanks()
            subject = self.word()
            self._skip_blanks(and_lines=True)
            self.broken |= not self.match(_IN)
            return [_command(":", subject)._replace(outline="case w in"), *self._case_patterns()]
        return [_Token(keyword, redirects=self._redirects() if keyword in ("fi", "done", "esac", "}") else ())]

    def _test(self) -> _Token:
        words = []
        while self._skip_blanks(and_lines=True) and not self.match(_TEST_END):
            if not self.match(_TEST_OPERATOR):
                words.append(self.word(" \t\n;&()<>"))
                if not words[-1]:
                    self.broken = True
                    break
        return _command("[[", *words, redirects=self._redirects())

    def _loop_header(self) -> _Token:
        self._skip_blanks()
        if (expression := self.arithmetic()) is not None:
            header = tree.Loop(tree.Chain([]), "_", ((tree.Arithmetic(expression),),))
        else:
            name = self.match(_LOOP_VARIABLE)
            self.broken |= not name
            self._skip_blanks(and_lines=True)
            items = self._words() if self.match(_IN) else [(tree.Variable("@", True),)]
            header = tree.Loop(tree.Chain([]), name[0] if name else "_", tuple(items))
        self._skip_blanks()
        self.take(";")
        self._skip_blanks(and_lines=True)
        return _Token("for v in w ;", header)

    def _case_patterns(self) -> list[_Token]:
        if not self._skip_blanks(and_lines=True) or _ESAC.match(self.source, self.at):
            return []
        self.take("(")
        words = self._words()
        while self.take("|"):
            words += self._words()
        self.expect(")")
        return [_command(":", *words)._replace(outline="w )")]

    def _words(self, *, across_lines: bool = False) -> list[Word]:
        words = []
        while self._skip_blanks(and_lines=across_lines) and (word := self.word()):
            words.append(word)
        return words

    def _simple(self) -> Simple:
        command = Simple([], [], [])
        start = self.at
        while True:
            command.redirects.extend(self._redirects())
            if not command.words and (name := self.match(_ASSIGNMENT)):
                command.assignments.append(tree.Assignment(name[1], self._array() or self.word(), bool(name[2])))
            elif word := self.word():
                command.words.append(word + self._array() if self.source[self.at - 1 : self.at] == "=" else word)
            else:
                break
        if self.at == start:
            self.broken = True
            self.at += 1
        return command

    def _array(self) -> Word:
        """An array is kept as one value, with a line for each element."""
        if not self.take("("):
            return ()
        elements = self._words(across_lines=True)
        self.expect(")")
        self.broken |= any(element[0] == Text("[", False) for element in elements)  # a subscript is evaluated
        return tuple(part for element in elements for part in (Text("\n", False), *element)) or (Text("", True),)

    def _redirects(self) -> tuple[Redirect, ...]:
        redirects = []
        while self._skip_blanks() and (found := self.match(_REDIRECT)):
            self._skip_blanks()
            start = self.at
            redirect = Redirect(found[1], found[2], self.word())
            self.broken |= not redirect.target or found[1].startswith("{")
            if redirect.operator in ("<<", "<<-"):
                texts = [part for part in redirect.target if isinstance(part, Text)]
                plain = len(texts) == len(redirect.target)
                delimiter = "".join(part.text for part in texts) if plain else self.source[start : self.at]
                self.broken |= not plain
                self._here_documents.append((redirect, delimiter, any(part.quoted for part in texts)))
            redirects.append(redirect)
        return tuple(redirects)

    def _read_here_documents(self) -> None:
        for redirect, delimiter, quoted in self._here_documents:
            lines = []
            while self.at < len(self.source) and (found := self.match(_LINE if quoted else _CONTINUED_LINE)):
                line = found[1] if quoted else re.sub(r"(\\\\)|\\\n", r"\1", found[1])
                line = line.lstrip("\t") if redirect.operator == "<<-" else line
                if line == delimiter:
                    break
                if self.depth and line.startswith(delimiter) and ")" in line:  # bash ends it at `EOF)` too
                    self.at = found.start() + found[1].find(delimiter) + len(delimiter)
                    self.broken = True
                    break
                lines.append(f"{line}\n")
            with self.reading("".join(lines)) as body:
                redirect.target = (Text(body.source, True),) if quoted else body.word("", quoted=True)
        self._here_documents = []


def _command(name: str, *words: Word, redirects: tuple[Redirect, ...] = ()) -> _Token:
    return _Token("c", Simple([], [(Text(name, True),), *words], list(redirects)))


@cache
def _grammar() -> "tree_sitter.Language":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


class _Outline:
    """Turns tokens into a tree, by way of the grammar."""

    def __init__(self, tokens: list[_Token]) -> None:
        self._tokens = [token for token in tokens if token.outline]
        self._negates = any(token.node and not token.outline for token in tokens)
        self._starting: dict[int, _Token] = {}
        self._ending: dict[int, _Token] = {}
        offset = 0
        for token in self._tokens:
            self._starting[offset] = self._ending[offset + len(token.outline)] = token
            offset += len(token.outline) + 1

    def parse(self, depth: int) -> Node:
        commands = tree.Chain([(";", token.node) for token in self._tokens if token.node])
        if [token.outline for token in self._tokens] in ([], ["c"]):
            return commands
        import tree_sitter

        outline = " ".join(token.outline for token in self._tokens)
        root = tree_sitter.Parser(_grammar()).parse(f"{outline}\n".encode()).root_node
        self._unused = {id(token) for token in self._tokens if token.node or token.redirects}
        node = commands if root.has_error else self._node(root, depth)
        if root.has_error or self._unused:
            redirects = [redirect for token in self._tokens for redirect in token.redirects]
            return tree.Unparsed(tree.Redirected(commands, redirects))
        return node

    def _use(self, token: _Token | None) -> Node:
        self._unused.discard(id(token))
        return token.node if token and token.node else tree.Chain([])

    def _node(self, node: "tree_sitter.Node", depth: int) -> Node:
        if depth > 2 * MAX_DEPTH:  # the grammar spends up to two levels on one of the source's
            raise TooComplex(TOO_DEEP)
        first = self._starting.get(node.start_byte)
        if node.type == "command":
            return self._use(first) if first and first.outline == "c" else tree.Unparsed(tree.Chain([]))
        if node.type == "list":
            return self._list(node, depth)
        if node.type == "pipeline":
            return tree.Pipeline([self._node(stage, depth + 1) for stage in node.named_children])
        body: Node = self._sequence(node, depth + 1)
        header = first.node if first else None
        if node.type == "function_definition" and isinstance(header, tree.Function):
            self._use(first)
            return header._replace(body=body)
        if node.type == "for_statement" and isinstance(header, tree.Loop):
            self._use(first)
            body = header._replace(body=body)
        elif node.type in ("case_statement", "case_item"):
            body = tree.Maybe(tree.Chain([(";", self._use(first)), (";", body)]))
        elif node.type in ("elif_clause", "else_clause"):
            return tree.Maybe(body)
        elif node.type == "while_statement":
            body = tree.Loop(body)
        elif node.type == "subshell":
            body = tree.Subshell(body)
        last = self._ending.get(node.end_byte)
        if last and last.redirects and node.type not in ("program", "do_group", "case_item"):
            self._use(last)
            return tree.Redirected(body, list(last.redirects))
        return body

    def _list(self, node: "tree_sitter.Node", depth: int) -> Node:
        links = []
        while node.type == "list":
            node, operator, right = node.children
            # After `!` anywhere, success and failure can't be told apart, so each link only may run.
            link = self._node(right, depth + 1)
            links.append((";", tree.Maybe(link)) if self._negates else (operator.type, link))
        return tree.Chain([(";", self._node(node, depth + 1)), *reversed(links)])

    def _sequence(self, node: "tree_sitter.Node", depth: int) -> Node:
        links: list[tuple[str, Node]] = []
        certain = links
        for child in node.children:
            if child.type == "&" and links:
                links[-1] = (";", tree.Subshell(links[-1][1], background=True))
            elif child.type in ("then", "elif_clause", "else_clause"):
                links = []
                certain.append((";", tree.Maybe(tree.Chain(links))))
            if child.is_named and child.type not in ("word", "variable_name", "extglob_pattern"):
                links.append((";", self._node(child, depth)))
        return tree.Chain(certain)
