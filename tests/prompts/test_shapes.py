import pytest

from ttyl.shell import shapes


@pytest.mark.parametrize(
    "line",
    [
        "Password:", "[sudo] Passwort für jo: ", "Mot de passe : ", "Contraseña: ", "Senha: ", "Пароль: ", "密码：",
        "パスワード:", "암호: ", "Hasło: ", "Enter PEM pass phrase:", "Enter PIN for 'card': ", "Verification code: ",
        "AWS Secret Access Key [None]: ", "GITHUB_TOKEN: ", "Password for 'https://me@host': ",
        "New password (again): ",
    ],
)  # fmt: skip
def test_secret_prompts(line):
    assert shapes.is_secret_prompt(line) and shapes.shape_of(line) == "unmistakable"


@pytest.mark.parametrize(
    "line",
    [
        "Change the root password? [Y/n] ", "AWS Access Key ID [None]: ", "Token name: ", "Max tokens: ", "Secretary: ",
        "Username for 'https://token.example': ", "Save the key in (/home/pin/key): ", "Shipping address: ",
        "rm: remove regular file 'password'? ", "replace secret.txt? [y]es, [n]o, [A]ll, [N]one, [r]ename: ",
    ],
)  # fmt: skip
def test_questions_that_only_mention_a_secret(line):
    assert not shapes.asks_for_secret(line) and shapes.shape_of(line) in ("question", "unmistakable")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Continue? [Y/n] ", ("y", "n")),
        ("Sure (yes/no/[fingerprint])? ", ("yes", "no")),
        ("Fortfahren? [J/n] ", ("j", "n")),
        ("Proceed ([y]/n)? ", ("y", "n")),
        ("overwrite (y or n)? ", ("y", "n")),
        ("Name: ", None),
    ],
)
def test_yes_and_no(line, words):
    assert shapes.yes_no(line) == words
