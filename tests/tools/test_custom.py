import random
import subprocess

import pytest

from tests.support.model import call
from ttyl.errors import TtylError
from ttyl.tools.templates import Template

GREET = """
[tools.greet]
description = "Greet somebody"
command = '''printf '%s|' "hello {cwd}" {times} {extra} > greeting; cat greeting'''
[tools.greet.parameters]
cwd = "Whom"
times = { type = "integer", default = 2 }
extra = { type = "array", required = false }
"""


def test_a_custom_tool_runs_like_exec(ttyl, model):
    ttyl.configure(GREET)
    model.script(call("greet", cwd="$(echo x) 'y'"), call("greet", cwd="a", extra=["b c", "*"]), call("greet"))
    events = ttyl.events("--yes", "go")
    first, second, invalid = model.results()
    assert first["commands"][0]["stdout"] == "hello $(echo x) 'y'|2|"
    assert second["commands"][0]["stdout"] == "hello a|2|b c|*|"
    assert "`cwd` is missing" in invalid
    assert {event["tool_name"] for event in events if event["type"] == "tool_output"} == {"greet"}


def test_a_custom_tool_needs_permission(ttyl, model, workspace):
    ttyl.configure(GREET)
    model.script(call("greet", cwd="you"))
    assert ttyl.run("go").returncode == 3
    assert not (workspace / "greeting").exists()


def test_parameters_may_be_a_whole_schema(ttyl, model):
    ttyl.configure("""[tools.say]
        description = "Say"
        command = "echo {word}"
        parameters = { type = "object", properties = { word = { type = "string" } }, required = ["word"] }""")
    model.script(call("say", word="a;b"))
    ttyl.run("go")
    assert model.results()[0]["commands"][0]["stdout"] == "a;b\n"


@pytest.mark.parametrize(
    ("name", "command", "parameters", "cause"),
    [
        ("t", "echo {nmae}", "{ name = 'x' }", "`tools.t.command` in the config: {nmae} is not one of the parameters"),
        ("t", "echo", "{ name = 'x' }", "no {name}"),
        ("t", 'echo "{a}', "{ a = 'x' }", "not a valid shell command"),
        ("t", "echo {a}", "{ a = { type = 'text' } }", "`a.type` must be one of"),
        ("t", "echo {a}", "{ a = { descripton = 'x' } }", "`a.descripton` is unknown"),
        ("t", "echo {a}", "{ a = { type = 'integer', default = '1;' } }", "the default of `a`"),
        ("t", "echo {a}", "{ a = 1 }", "`a` must be a description"),
        ("t", "echo", "{ type = 'object', required = ['a'] }", "`required` must"),
        ("read", "echo", "{}", "already a tool called 'read'"),
        ("'a b'", "echo", "{}", "a name is"),
    ],
)
def test_a_bad_tool_is_a_clear_error(ttyl, name, command, parameters, cause):
    ttyl.configure(f"[tools.{name}]\ndescription = 'd'\ncommand = '{command}'\nparameters = {parameters}")
    done = ttyl.run("go")
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("printf %s {v}", "@"),
        ("printf %s a{v}b{v}", "a@b@"),
        ('printf %s "it\'s {v} \\" {v}"', "it's @ \" @"),
        ("printf %s 'a \" {v} $b'", 'a " @ $b'),
        ('printf %s "$(printf %s. "{v}" {v})"', "@.@."),
        ('V={v}; printf %s "${V}"', "@"),
        ('V=x; printf %s "$V{v}" $V{v}', "x@x@"),
        ('for each in {v}; do printf %s "$each"; done', "@"),
        ("printf %s $'{v} {v}'", "@ @"),
        ("cat <<< {v}", "@\n"),
        ("sh -c 'printf %s \"$1\"' sh {v} # it's", "@"),
        ("printf %s '{print}' {v}", "{print}@"),
    ],
)
def test_a_value_is_data_wherever_it_stands(tmp_path, source, printed):
    chance, template = random.Random(source), Template(source, ["v"])
    pieces = [*"'\"\\$` \n;*{}~#!é", "$(echo x)", "`echo x`", "{v}", "a=b", "$HOME", "a,b"]
    for value in ["", *("".join(chance.choices(pieces, k=chance.randrange(1, 8))) for _ in range(15))]:
        done = subprocess.run(["bash", "-c", template.fill({"v": value})], capture_output=True, text=True, cwd=tmp_path)
        assert (done.stdout, done.stderr) == (printed.replace("@", value), "")


@pytest.mark.parametrize(
    "source",
    [
        "cat <<E\n{v}\nE",
        "cat <<'E'\n{v}\nE",
        "echo `echo {v}`",
        "echo $(( {v} + 1 ))",
        "(( {v} ))",
        "let a={v}",
        "trap 'rm {v}' EXIT",
        "find . -exec sh -c 'echo \"{v}\"' \\;",
        "echo ${a:-{v}}",
        "echo \\{v}",
        "echo # {v}",
        "[[ {v} -gt 1 ]]",
        "eval echo {v}",
        "command eval echo {v}",
        "sudo bash -lc 'echo {v}'",
        "sh -c -- 'echo {v}'",
        "ssh host cat {v}",
        "ssh -p 22 host cat '{v}'",
    ],
)
def test_a_place_where_a_value_could_be_code_is_refused(source):
    with pytest.raises(TtylError, match="could be run as code"):
        Template(source, ["v"])


def test_a_list_is_several_words_only_where_it_stands_alone():
    template = Template("A={v} ls {v} > {v}", ["v"])
    assert template.fill({"v": ["a", "b"]}) == "A='a b' ls 'a' 'b' > 'a b'"
    assert Template("ls {v} x{v}", ["v"]).fill({}) == "ls  x''"


def test_a_number_may_stand_anywhere():
    assert Template("echo $(( {n} + 1 )) '{n}'", ["n"], ["n"]).fill({"n": -2}) == "echo $(( -2 + 1 )) '-2'"
