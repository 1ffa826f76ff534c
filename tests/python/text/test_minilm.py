"""The published all-MiniLM-L6-v2: against ONNX Runtime, and in the C# samples."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import numpy as np
import onnxruntime
import pytest
import tokenizers

import ndnet.text
from support.processes import ROOT, built, dotnet, native
from support.servers import serving
from support.trained_tokenizers import CORPUS
from tools.sdk import Sdk

DOCUMENTS = ["A kitten sleeps on the sofa", "Le café est très chaud", "Shares fell on Monday"]
QUERIES = ["tired cat", "boisson chaude à café", "stock market"]


def test_strings_embed_as_in_onnx_runtime_with_hugging_faces_tokenizer(minilm):
    texts = [*CORPUS[:5], *DOCUMENTS, "", " \t\n", "a [SEP] b", "\x00\u200b€", CORPUS[0] * 30]
    tokenizer = tokenizers.BertWordPieceTokenizer(str(minilm / "vocab.txt"))
    tokenizer.enable_truncation(512)
    session = onnxruntime.InferenceSession(minilm / "minilm.onnx")

    def expected(text):
        ids = np.array([tokenizer.encode(text).ids])
        inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        mean = session.run(None, inputs)[0][0].mean(0)
        return mean / np.linalg.norm(mean)

    text = ndnet.text.load(minilm / "minilm.ndnet")
    assert text.max_length == 512
    np.testing.assert_allclose(text.embed(texts), [*map(expected, texts)], rtol=0, atol=1e-4)
    with pytest.raises(ValueError, match="384 numbers for each token"):
        text.generate("a")


def test_a_classifier_fine_tuned_in_csharp_alone_routes_new_tickets(minilm, tmp_path):
    tickets = {"billing": "You took too much money from me", "outage": "The website will not open"}
    files = (minilm / "minilm.ndnet", ROOT / "samples/tickets.csv", tmp_path / "tickets.ndnet")
    output = dotnet(built("samples/TextClassifier"), *files, *tickets.values()).output()
    labels, scores, _ = zip(*(line.split(" ", 2) for line in output.splitlines()[-2:]), strict=True)

    text = ndnet.text.load(tmp_path / "tickets.ndnet")
    assert list(labels) == list(tickets) == text.labels
    probabilities = text.classify(tickets.values()).diagonal()
    np.testing.assert_allclose(probabilities, np.float32(scores), rtol=0, atol=6e-4)
    assert probabilities.min() > 0.7


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"billing,Refund me\n", "must name one column 'label'"),
        (b"Text,Label\nRefund me, please,billing\n", "must have 2 fields"),
        (b"label,text\nbilling,caf\xe9 bill\n", "as CSV in UTF-8"),
        (b"label,text\nbilling,a\nbilling,b\nBilling,c\n", "Check their spelling"),
    ],
)
def test_the_classifier_names_what_is_wrong_with_its_tickets(tmp_path, contents, message):
    (tmp_path / "tickets.csv").write_bytes(contents)
    outcome = dotnet(built("samples/TextClassifier"), "model", tmp_path / "tickets.csv", "output")
    assert (outcome.status, message in outcome.stderr) == (2, True)


def jit(_):
    return Sdk.find().program, built("samples/SemanticSearch")


def aot(folder):
    return (native("SemanticSearch", folder),)


@pytest.mark.parametrize("program", [jit, aot])
def test_semantic_search_in_asp_net(minilm, tmp_path, program):
    model, lines = minilm / "minilm.ndnet", tmp_path / "documents.txt"
    lines.write_text("\n".join(DOCUMENTS), encoding="utf-8")
    command = (*program(tmp_path), "--model", model, "--documents", lines)
    with serving(*command) as server, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(server, [f"/search?{urlencode({'q': q})}" for q in QUERIES * 4]))

    text = ndnet.text.load(model)
    cosines = np.tile(text.embed(QUERIES) @ text.embed(DOCUMENTS).T, (4, 1))
    for (status, hits), best, scores in zip(answers, DOCUMENTS * 4, cosines, strict=True):
        assert (status, hits[0]["text"]) == (200, best)
        assert [hit["score"] for hit in hits] == pytest.approx(sorted(scores)[::-1], abs=1e-5)
