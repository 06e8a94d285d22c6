"""Following a command through its branches, loops and wrappers, and listing every call it could make."""

import os
import re
from functools import partial
from typing import NamedTuple

from ttyl.shell.safety import builtins, files, outputs, tree, wrappers
from ttyl.shell.safety.calls import (
    FOUND,
    READ,
    REMOTE_CWD,
    REMOTE_HOME,
    UNKNOWN,
    WRITE,
    Call,
    Glob,
    Site,
    Trace,
    is_exact,
    is_system_program,
    shown,
)
from ttyl.shell.safety.expansion import MAX_TEXT, TOO_LARGE, Expander
from ttyl.shell.safety.lexer import MAX_DEPTH, TOO_DEEP
from ttyl.shell.safety.model import Place
from ttyl.shell.safety.parser import MAX_COMMANDS, TOO_MANY, parse
from ttyl.shell.safety.tree import Node, TooComplex
from ttyl.shell.safety.worlds import World, blend, merged, steers_programs, with_settings, without

MAX_LENGTH = 128 * 1024  # Linux refuses a longer argument to `bash -c` anyway


class _Context(NamedTuple):
    stdin: str | None = None
    via: tuple[str, ...] = ()
    captured: bool = False
    forked: bool = False
    endless: bool = False  # inside a while loop
    functions: tuple[str, ...] = ()  # those being run
    depth: int = 0


class _Outcome(NamedTuple):
    succeeded: list[World]
    failed: list[World]
    output: str = ""

    @property
    def worlds(self) -> list[World]:
        return merged(self.succeeded + self.failed)


def trace(command: str, place: Place) -> Trace:
    """Raises `TooComplex` past a limit."""
    if len(command) > MAX_LENGTH:
        raise TooComplex(f"it is longer than {MAX_LENGTH:,} characters")
    tracer = _Tracer()
    site = Site(REMOTE_CWD, place.host) if place.host else Site(os.path.realpath(place.cwd))
    command = command.encode(errors="replace").decode()
    try:
        tracer.script(command, World(site, {"@": ()}), _Context())
    except RecursionError:
        raise TooComplex(TOO_DEEP) from None
    return tracer.trace


class _Tracer:
    def __init__(self) -> None:
        self.trace = Trace()
        self._functions: dict[str, Node] = {}
        self._written: dict[str, str] = {}  # files that the command itself fills, in case it then runs them
        self._jumped: list[World] = []  # by break, continue or return
        self._steps = 0
        self._text = 0

    def script(self, source: str, world: World, context: _Context) -> _Outcome:
        if not is_exact(source.replace(REMOTE_HOME, "")):
            self.trace.hidden.append("it runs shell code that is put together as it goes")
        self._spend(source)
        return self._run(parse(source, context.depth), [world], context)

    def _spend(self, text: str) -> None:
        self._text += len(text)
        if self._text > 2 * MAX_TEXT:
            raise TooComplex(TOO_LARGE)

    def _run(self, node: Node, worlds: list[World], context: _Context) -> _Outcome:
        if isinstance(node, tree.Chain):
            return self._chain(node, worlds, context)
        outcomes = [self._step(node, world, context) for world in worlds]
        return outcomes[0] if len(outcomes) == 1 else _either(outcomes)

    def _chain(self, chain: tree.Chain, worlds: list[World], context: _Context) -> _Outcome:
        succeeded, failed, output = worlds, list[World](), ""
        for operator, node in chain.links:
            entering = merged((succeeded if operator != "||" else []) + (failed if operator != "&&" else []))
            passing = _Outcome(succeeded if operator == "||" else [], failed if operator == "&&" else [])
            outcome = self._run(node, entering or worlds, context)  # what seems unreachable is judged all the same
            worlds = entering or worlds
            succeeded, failed = merged(passing.succeeded + outcome.succeeded), merged(passing.failed + outcome.failed)
            output += outcome.output + (UNKNOWN if outcome.output and passing.worlds else "")
        return _Outcome(succeeded, failed, output)

    def _step(self, node: Node, world: World, context: _Context) -> _Outcome:
        self._steps += 1
        if self._steps > 2 * MAX_COMMANDS:
            raise TooComplex(TOO_MANY)
        same = [world]
        match node:
            case tree.Simple():
                return self._simple(node, world, context)
            case tree.Pipeline(stages):
                output = context.stdin
                for stage in stages:
                    captured = context.captured or stage is not stages[-1]
                    output = self._run(
                        stage, same, context._replace(stdin=output, captured=captured, forked=True)
                    ).output
                return _Outcome(same, same, output or "")
            case tree.Subshell(body, background):
                if background and context.endless:
                    self.trace.doubts.append("it starts background processes in a loop that may never end")
                outcome = self._run(body, same, context._replace(forked=context.forked or background))
                return _Outcome(same, same, outcome.output)
            case tree.Redirected(body, redirects):
                expander = self._expander(world, context)
                context, targets = self._redirect(redirects, expander, context)
                outcome = self._written_to(targets, self._run(body, [expander.world], context))
                return outcome._replace(failed=merged(outcome.failed + same))
            case tree.Maybe(body):
                outcome = self._run(body, same, context)
                worlds = merged(same + outcome.worlds)
                return _Outcome(worlds, worlds, outcome.output and outcome.output + UNKNOWN)
            case tree.Loop():
                return self._loop(node, world, context)
            case tree.Function(name, body):
                self._functions[name] = body
                self.trace.doubts.append(f"it defines the function {shown(name)}")
                self._function(name, ("argument",), world, context)  # it may be called in ways that aren't seen
                return _Outcome(same, same)
            case tree.Unparsed(body):
                self.trace.hidden.append("it can't be parsed as bash")
                return self._run(body, same, context)._replace(output=UNKNOWN)
        return self._run(node, same, context)

    def _loop(self, loop: tree.Loop, world: World, context: _Context) -> _Outcome:
        expander = self._expander(world, context)
        items = list(dict.fromkeys(expander.words(loop.items))) or [UNKNOWN]
        worlds, output = [expander.world], ""
        # Go round until nothing new turns up. What still changes after two rounds could be anything.
        for round_number in range(MAX_DEPTH):
            before = worlds
            for item in items:
                entering = [self._assign(each, loop.variable, item) for each in worlds] if loop.variable else worlds
                outcome = self._run(loop.body, merged(entering), context._replace(endless=not loop.variable))
                output += outcome.output
                left = [without(each, loop.variable) for each in outcome.worlds + self._jumped]
                worlds, self._jumped = merged(worlds + left), []
            if worlds == before or (round_number > 1 and [blend(worlds)] == before):
                break
            if round_number:
                worlds = [blend(worlds)]
        worlds = [each.assign(loop.variable, UNKNOWN) for each in worlds] if loop.variable else worlds
        return _Outcome(worlds, worlds, output and output + UNKNOWN)

    def _function(self, name: str, args: tuple[str, ...], world: World, context: _Context) -> _Outcome:
        if name in context.functions:
            self.trace.fork_bomb |= context.forked
            return _Outcome([world], [world], UNKNOWN)
        forked = context.forked and bool(context.functions)
        inside = _deeper(context)._replace(functions=(*context.functions, name), forked=forked)
        outcome = self._run(self._functions[name], [world.assign("@", *args)], inside)
        worlds = merged([world] + [each.assign("@", *world.lookup("@")) for each in outcome.worlds + self._jumped])
        return _Outcome(worlds, worlds, outcome.output)

    def _expander(self, world: World, context: _Context) -> Expander:
        return Expander(world, self.trace, partial(self._substitute, context))

    def _substitute(self, context: _Context, part: tree.Substitution, world: World) -> str:
        stdin = UNKNOWN if part.as_file else context.stdin
        output = self._run(part.body, [world], _deeper(context)._replace(captured=True, stdin=stdin)).output
        if not part.as_file:
            return output.rstrip("\n")
        name = f"/dev/fd/{63 + len(self._written)}"
        self._written[name] = output
        return name

    def _redirect(
        self, redirects: list[tree.Redirect], expander: Expander, context: _Context
    ) -> tuple[_Context, list[str]]:
        """Returns the context for the command, and the files that take its output."""
        targets = []
        site = expander.world.site
        for redirect in redirects:
            descriptor, operator = redirect.descriptor, redirect.operator
            stdin = None
            if operator.startswith("<<"):
                stdin = expander.text(redirect.target) + "\n" * (operator == "<<<")
            for word in expander.words([redirect.target]) if stdin is None else ():
                path = files.absolute(word, site)
                if not (operator.endswith("&") and re.fullmatch(r"\d*-?", word)):
                    self.trace.calls.append(
                        Call((READ if operator == "<" else WRITE, word), site, (), context.stdin, True)
                    )
                if operator.startswith("<"):
                    stdin = self._written[path] if path.startswith("/dev/fd/") and path in self._written else UNKNOWN
                elif descriptor in ("", "1"):
                    targets.append(path)
            if stdin is not None:
                context = context._replace(stdin=stdin if descriptor in ("", "0") else f"{stdin}{UNKNOWN}")
        return context, targets

    def _written_to(self, targets: list[str], outcome: _Outcome) -> _Outcome:
        for path in map(os.path.normpath, targets):
            self._written[path] = self._written.get(path, "") + outcome.output
        return outcome._replace(output=UNKNOWN * bool(outcome.output)) if targets else outcome

    def _simple(self, command: tree.Simple, world: World, context: _Context) -> _Outcome:
        expander = self._expander(world, context)
        if command.words and command.words[0] in [(tree.Text(name, False),) for name in builtins.DECLARATIONS]:
            argv = [expander.text(word) for word in command.words]
        else:
            argv = expander.words(command.words)
        if argv[:1] == ["[["]:
            for index, word in enumerate(argv):
                if word in ("-eq", "-ne", "-lt", "-le", "-gt", "-ge"):
                    expander.evaluate(" ".join(argv[index - 1 : index] + argv[index + 1 : index + 2]))
        context, targets = self._redirect(command.redirects, expander, context)
        settings = []
        for name, source, appends in command.assignments:
            is_array = source[:1] == (tree.Text("\n", False),)
            value = expander.words([source]) if is_array else [expander.text(source)]
            if appends:
                old = expander.world.lookup(name)
                value = [*old, *value] if is_array else ["".join((*old, *value))]
            self._spend("".join(value))
            settings.append(f"{name}={' '.join(value)}")
            if not argv:
                expander.world = self._assign(expander.world, name, *value)
        if not argv:
            return _Outcome([expander.world], [expander.world], UNKNOWN * bool(command.redirects))
        outcome = self._written_to(targets, self._call(tuple(argv), tuple(settings), expander.world, context))
        # A redirection that fails skips the command.
        risky = any(redirect.target != (tree.Text("/dev/null", False),) for redirect in command.redirects)
        return outcome._replace(failed=merged([*outcome.failed, world])) if risky else outcome

    def _assign(self, world: World, name: str, *value: str) -> World:
        setting = f"{name}={' '.join(value)}"
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            self.trace.doubts.append(f"it assigns to {shown(name)}, which can run a command")
        elif name != "_" and steers_programs(name, world) and not builtins.is_harmless_setting(setting):
            self.trace.calls.append(Call(("export", setting), world.site))
        return world.assign(name, *value)

    def _call(self, argv: tuple[str, ...], settings: tuple[str, ...], world: World, context: _Context) -> _Outcome:
        self._spend("".join(argv))
        if isinstance(argv[0], Glob) or UNKNOWN in argv[0] or FOUND in argv[0]:
            self.trace.hidden.append("the name of a program in it is known only when it runs")
            argv = (*files.expand(argv[0], world.site)[:1], *argv[1:]) if "/" in argv[0] else argv
        risky = tuple(setting for setting in settings if not builtins.is_harmless_setting(setting))
        context = context._replace(via=context.via + risky)
        call = Call(argv, world.site, context.via, context.stdin, context.captured)
        if argv[0] in self._functions:
            self.trace.calls.append(call)
            return self._function(argv[0], call.args, world, context)
        if argv[0] == "eval":
            self.trace.calls.append(call._replace(wraps=True))
            source = " ".join(call.args).removeprefix("-- ") + UNKNOWN * any(isinstance(word, Glob) for word in argv)
            return self.script(source, with_settings(world, settings), _deeper(context))
        if inners := wrappers.unwrap(call):
            works_too = call.program in wrappers.INTERPRETERS | wrappers.SEARCHERS or not is_system_program(argv[0])
            self.trace.calls.append(call._replace(wraps=not works_too))
            outcomes = [self._inner(call, inner, settings, world, context) for inner in inners]
            if argv[0] in ("command", "builtin"):
                return outcomes[0]
            passes_output = len(outcomes) == 1 and not works_too and call.program != "xargs"
            return _Outcome([world], [world], outcomes[0].output if passes_output else UNKNOWN)
        self.trace.calls.append(call)
        self._own_script(call, world, context)
        return self._builtin(call, world)

    def _inner(
        self, call: Call, inner: wrappers.Inner, settings: tuple[str, ...], world: World, context: _Context
    ) -> _Outcome:
        context = _deeper(context)._replace(via=context.via + inner.via)
        if inner.host:
            world = World(Site(REMOTE_HOME, inner.host), {})
        if inner.cwd:
            world = builtins.move(world, inner.cwd)
        if inner.script is None:
            stdin = None if call.program == "xargs" else context.stdin
            inherited = world if call.program in ("command", "builtin") else with_settings(world, settings)
            return self._call(inner.argv, inner.settings, inherited, context._replace(stdin=stdin))
        if call.program != "trap":
            kept = {name: value for name, value in world.variables.items() if steers_programs(name, world)}
            world = with_settings(world._replace(variables=kept), settings)
            world = world.assign("@", *inner.argv[1:]).assign("0", *inner.argv[:1] or (UNKNOWN,))
        if inner.script is call.stdin:
            context = context._replace(stdin=UNKNOWN)
        before = len(self.trace.hidden), len(self.trace.calls)
        outcome = self.script(inner.script + UNKNOWN * isinstance(inner.script, Glob), world, context)
        if call.program in wrappers.INTERPRETERS:
            self._only_for_the_guard(*before)
        return outcome

    def _own_script(self, call: Call, world: World, context: _Context) -> None:
        """Follow a script that this very command wrote."""
        runs_operand = call.program in wrappers.SHELLS or call.argv[0] in ("source", ".")
        for word in call.args[:2] if runs_operand else call.argv[:1] if "/" in call.argv[0] else ():
            source = call.stdin if word == "/dev/stdin" else None
            source = source or self._written.pop(os.path.normpath(files.absolute(word, call.site)), None)
            if source and not re.match(r"#!(?!.*sh\b)", source):
                before = len(self.trace.hidden), len(self.trace.calls)
                self.script(source, world.assign("@", *call.args[runs_operand:]), _deeper(context)._replace(stdin=None))
                self._only_for_the_guard(*before)

    def _only_for_the_guard(self, hidden: int, calls: int) -> None:
        """The outer call asks in its own right, so what was found inside it needs no rule."""
        del self.trace.hidden[hidden:]
        self.trace.calls[calls:] = [call._replace(wraps=True) for call in self.trace.calls[calls:]]

    def _builtin(self, call: Call, world: World) -> _Outcome:
        name = call.argv[0]
        if name in ("cd", "pushd", "popd"):
            return _Outcome(*builtins.change_folder(call, world), output="" if name == "cd" else UNKNOWN)
        if name == "exit" and not call.via:
            return _Outcome([], [])
        if name in ("break", "continue", "return"):
            self._jumped.append(world)
        if name == "shift":
            world = world.assign("@", *(UNKNOWN,) if call.args else world.lookup("@")[1:])
        if name == "set" and "--" in call.args:
            world = world.assign("@", *call.args[call.args.index("--") + 1 :])
        for variable, value in builtins.assignments(call) or ():
            world = world.assign(variable, value) if name == "export" else self._assign(world, variable, value)
        if name == "export":
            world = world._replace(exported=world.exported | {word.partition("=")[0] for word in call.args})
        return _Outcome([world], [world], outputs.predict(call))


def _deeper(context: _Context) -> _Context:
    if context.depth >= MAX_DEPTH:
        raise TooComplex(TOO_DEEP)
    return context._replace(depth=context.depth + 1)


def _either(outcomes: list[_Outcome]) -> _Outcome:
    printed = list(dict.fromkeys(outcome.output for outcome in outcomes))
    return _Outcome(
        merged([world for outcome in outcomes for world in outcome.succeeded]),
        merged([world for outcome in outcomes for world in outcome.failed]),
        "".join(printed) + UNKNOWN * (len(printed) > 1),
    )
