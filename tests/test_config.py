import dataclasses
import re
import stat
import tomllib
from pathlib import Path

import pytest

from ttyl import config, providers, records
from ttyl.errors import TtylError


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ('modle = "x"', "unknown key `modle`; the nearest valid key is `model`"),
        ("[exec]\ntimout = 3", "unknown key `exec.timout`; the nearest valid key is `exec.timeout`"),
        ("timeout = 3", "unknown key `timeout`; the nearest valid key is `exec.timeout`"),
        ('[exec]\ntimeout = "3"', "`exec.timeout` must be a number, not '3'"),
        ("[exec]\ntimeout = 0", "`exec.timeout` must be above 0"),
        ('[permissions]\ndeny = "rm *"', "`permissions.deny` must be a list"),
        ('mode = "yolo"', "`mode` must be one of 'ask', 'auto', 'plan'"),
        ('[tools.lint]\ndescription = "x"', "`tools.lint.command` is missing"),
        ("model = ", "line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_key(ttyl, toml, complaint):
    ttyl.configure(toml + "\n")
    done = ttyl.run("exec", "true")
    assert done.returncode == 2
    assert str(ttyl.config_dir / "config.toml") in done.stderr
    assert complaint in done.stderr


def test_a_file_saved_on_windows_reads_the_same(ttyl, workspace):
    ttyl.configure('\ufeffmodel = "ollama:q"\r\n[exec]\r\ntimeout = 7\r\n')
    loaded = config.load_config(workspace)
    assert (loaded.model, loaded.exec.timeout) == ("ollama:q", 7)


def test_a_repository_counts_only_while_it_is_as_the_user_trusted_it(ttyl, workspace):
    ttyl.configure('[permissions]\ndeny = ["git push *"]')
    file = workspace / ".ttyl/config.toml"
    file.parent.mkdir()
    file.write_text('mode = "auto"\n[permissions]\ndeny = ["make *"]')
    assert config.load_config(workspace).mode == "ask"
    config.trust(workspace)
    trusted = config.load_config(workspace)
    assert (trusted.mode, trusted.permissions.deny) == ("auto", ("git push *", "make *"))
    file.write_text('mode = "auto"\nbase_url = "http://127.0.0.1:1"')
    assert config.load_config(workspace).mode == "ask"


def test_the_reference_documents_every_key_with_its_default():
    page = (Path(__file__).parent.parent / "docs/config.md").read_text()
    reference = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    assert records.load(config.Config, reference) == config.Config()
    tables = [config.Config, *(f.type for f in dataclasses.fields(config.Config) if dataclasses.is_dataclass(f.type))]
    keys = [field.name for table in tables for field in dataclasses.fields(table)]
    assert [key for key in keys if not re.search(rf"^(# )?({key} =|\[{key}[].])", page, re.MULTILINE)] == []


@pytest.mark.parametrize(
    ("variable", "provider"),
    [("ANTHROPIC_API_KEY", "anthropic"), ("OPENAI_API_KEY", "openai"), ("GOOGLE_API_KEY", "gemini")],
)
def test_a_key_in_the_environment_is_enough(scratch_env, monkeypatch, variable, provider):
    monkeypatch.setenv(variable, "the-key\n")
    endpoint = providers.endpoint(providers.chosen_model(config.Config()))
    assert (endpoint.provider, endpoint.key) == (provider, "the-key")


@pytest.mark.parametrize(
    ("model", "variable", "value", "url"),
    [
        ("ollama:qwen3:8b", "OLLAMA_HOST", "box", "http://box:11434/v1"),
        ("llama.cpp:any", "UNRELATED", "", "http://127.0.0.1:8080/v1"),
        ("anthropic:x", "ANTHROPIC_BASE_URL", "http://gateway/anthropic/", "http://gateway/anthropic/v1"),
        ("anthropic:x", "ANTHROPIC_BASE_URL", "http://gateway/v1", "http://gateway/v1"),
        ("openai-chat:x", "OPENAI_BASE_URL", "http://box:1234/v1/", "http://box:1234/v1"),
    ],
)
def test_addresses_are_read_as_each_provider_s_users_write_them(scratch_env, monkeypatch, model, variable, value, url):
    monkeypatch.setenv(variable, value)
    assert providers.endpoint(model).url == url


def test_an_unknown_provider_lists_the_known(scratch_env):
    with pytest.raises(TtylError, match="Providers: anthropic, openai"):
        providers.endpoint("gpt-5")


def test_stored_keys_are_private(ttyl):
    config.remember("keys", {"anthropic": "stored"})
    assert providers.endpoint("anthropic:x").key == "stored"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (ttyl.state_dir, ttyl.state_dir / "keys.json")] == [
        0o700,
        0o600,
    ]
