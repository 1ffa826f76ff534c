"""The examples that learn a text file, and samples/Generate, which goes on with it in C#."""

import runpy

import pytest

from support.processes import ROOT, built, dotnet

LINE = "Zoë's 🦊 jumps.\n"
TEXT = LINE * 60


@pytest.fixture(scope="module", params=["gpt.py", "characters.py"])
def example(request):
    return runpy.run_path(ROOT / "examples" / request.param)


def test_csharp_goes_on_with_the_text_that_python_learned(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.txt").write_text(TEXT, encoding="utf-8")
    monkeypatch.setattr("sys.argv", ["", "book.txt", "--steps=80"])
    runpy.run_path(ROOT / "examples/gpt.py", run_name="__main__")
    assert LINE * 3 in capsys.readouterr().out

    app = built("samples/Generate"), tmp_path / "gpt.ndnet"
    for prompt in "Zoë's 🦊", LINE * 6:
        assert dotnet(*app, prompt).output().strip() == TEXT[: len(prompt) + 400].strip()
    refusal = dotnet(*app, "Zoë?")
    assert refusal.status == 2
    assert "'?'" in refusal.stderr


@pytest.mark.parametrize(
    "saved", ["\ufeff" + TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("ë", "e\u0308")], ids=len
)
def test_a_byte_order_mark_line_ends_and_loose_accents_change_nothing(example, tmp_path, saved):
    (tmp_path / "book.txt").write_bytes(saved.encode())
    assert example["read_text"](tmp_path / "book.txt") == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (TEXT.encode("utf-16"), "as UTF-8 text"),
        ("Zoë jumps.".encode("cp1252"), "as UTF-8 text"),
        (b"fox", r"3 characters, but \d+ are needed"),
    ],
    ids=["utf-16", "cp1252", "short"],
)
def test_a_file_that_cannot_be_learned_is_named(example, tmp_path, monkeypatch, data, message):
    (tmp_path / "book.txt").write_bytes(data)
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "book.txt")])
    with pytest.raises(SystemExit, match=message):
        example["main"]()
