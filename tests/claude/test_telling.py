"""Seeded fuzzing of the transcript's tailing, and of how it is merged with the display hook."""

import json
import random
import uuid
from itertools import pairwise

import pytest

from ttyl import events
from ttyl.drivers.claude.narrator import Narrator
from ttyl.drivers.claude.transcript import Transcript
from ttyl.turn import fold_all

NOISE = [
    b"",
    b"not json",
    b"\xff\xfe",
    b"[1]",
    b"[" * 5000,
    b'{"type": ["user"]}',
    b'{"type": "from-the-future", "uuid": "x"}',
    b'{"type": "api-request-blob", "message": {"content": "no part of the conversation"}}',
]
WORDS = ["yes", "yes\n", "\n\n", "  ", "語🙂", "\u2028", "a line\n"]


def entry(chance, kind, content, **message):
    return {
        "type": kind,
        "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
        "message": {"content": content} | message,
    }


@pytest.mark.parametrize("seed", range(25))
def test_each_entry_is_read_once_however_the_file_is_written(tmp_path, seed):
    chance, file = random.Random(seed), tmp_path / "transcript.jsonl"
    transcript, written, lines = Transcript(file), [], []
    read = transcript.read()
    for _ in range(40):
        if chance.random() < 0.3:
            line = chance.choice(NOISE)
        else:
            written.append(entry(chance, "user", "語\u2028x" * chance.choice([1, 9, 20_000])))
            line = json.dumps(written[-1], ensure_ascii=False).encode()
        lines.append(line := line + b"\n")
        cuts = [0, *sorted(chance.choices(range(len(line)), k=2)), len(line)]
        for start, end in pairwise(cuts):
            with file.open("ab") as output:
                output.write(line[start:end])
            read += transcript.read() if chance.random() < 0.5 else []
        if chance.random() < 0.15:  # Claude Code takes back the lines of a reply that broke off
            read += transcript.read()
            del lines[chance.randrange(len(lines))]
            file.write_bytes(b"".join(lines))
    assert read + transcript.read() == written


@pytest.mark.parametrize("seed", range(25))
def test_text_is_shown_once_whichever_telling_comes_first(seed):
    chance = random.Random(seed)
    for _ in range(40):
        texts = [f"{''.join(chance.choices(WORDS, k=chance.randrange(4)))}yes" for _ in range(chance.randint(1, 4))]
        hooks, lines = [], []
        for number, text in enumerate(texts):
            deltas = [*text.splitlines(keepends=True), *[""] * chance.randrange(2)]
            pieces = [(str(number), index, delta, index == len(deltas) - 1) for index, delta in enumerate(deltas)]
            hooks += chance.sample(pieces, len(pieces)) if chance.random() < 0.9 else []
            usage = {"input_tokens": 5, "cache_read_input_tokens": 2}
            for output, block in enumerate([{"type": "from-the-future"}, {"type": "text", "text": text}]):
                lines.append(entry(chance, "assistant", [block], id=number, usage=usage | {"output_tokens": output}))
        told = []
        narrator = Narrator(told.append, "claude-code")
        while lines:
            if hooks and chance.random() < 0.6:
                narrator.live.hear(*hooks.pop(0))
                narrator.read([])
            else:
                narrator.read([lines.pop(0)])
        for late in hooks:
            narrator.live.hear(*late)
            narrator.read([])
        narrator.finish()
        shown = [segment.text.strip() for segment in fold_all(told).segments if segment.kind == "text"]
        assert shown == [text.strip() for text in texts]
        assert [event.parts[0].text for event in told if isinstance(event, events.Replied)] == texts
        used = [(event.input_tokens, event.output_tokens) for event in told if isinstance(event, events.Usage)]
        assert used == [(7, 1)] * len(texts)
