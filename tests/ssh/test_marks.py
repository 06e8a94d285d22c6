import random

from ttyl.shell.ssh.marks import Mark, MarkReader


def test_output_and_marks_come_apart_however_the_stream_is_cut():
    chance = random.Random(5)
    for _ in range(500):
        sent = [
            Mark("exit", str(chance.randrange(256))) if chance.random() < 0.3 else chance.choice(b"\x1e\x1ftok \n")
            for _ in range(chance.randrange(40))
        ] + [Mark("end", "")]
        stream = b"".join(
            f"\x1etoken{each.name} {each.text}\x1f".encode() if isinstance(each, Mark) else bytes([each])
            for each in sent
        )
        reader, received = MarkReader("token"), []
        while stream:
            size = chance.randint(1, 30)
            for piece in reader.feed(stream[:size]):
                received += [piece] if isinstance(piece, Mark) else piece
            stream = stream[size:]
        assert received == sent


def test_output_that_is_no_mark_is_not_held_back():
    assert list(MarkReader("token").feed(b"Name\x1e? ")) == [b"Name\x1e? "]
