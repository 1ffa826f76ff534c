import pytest

from ndnet.text import Tokenizer


@pytest.fixture(scope="session")
def load(tmp_path_factory):
    """Makes a tokenizer from the text of a tokenizer.json."""

    def load(text):
        path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
        path.write_text(text, encoding="utf-8")
        return Tokenizer.load(path)

    return load
