"""Text models that run, and are trained, on a device."""

import numpy as np

import ndnet as nd
import ndnet.text
from ndnet import nn, optim
from support.text_folders import add_modules, saved

TEXTS = ["The sun", "sea", "Le café", "it's late"]


def test_embeddings_are_the_cpus(device, tmp_path):
    saved(tmp_path, "BertModel", "bert", num_hidden_layers=1)
    add_modules(tmp_path, "Normalize", pooling={"pooling_mode": "lasttoken"})
    expected = ndnet.text.load(tmp_path).embed(TEXTS)
    actual = ndnet.text.load(tmp_path, device=device).embed(TEXTS)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


def test_results_follow_weights_that_a_trainer_holds_there(device, tmp_path):
    saved(tmp_path, "BertModel", "bert")
    model = nn.Sequential(nn.Embedding(300, 4), nn.RecurrentMean(), nn.Dense(4, 2))
    tokenizer, labels = ndnet.text.Tokenizer.load(tmp_path), ["a", "b", "a", "b"]
    text = ndnet.text.TextModel(model, tokenizer, labels=["a", "b"], device=device)
    trainer = nd.Trainer(model, nn.cross_entropy, optim.SGD(model.parameters(), 1.0), device=device)
    for _ in range(3):
        loss = -np.log(text.classify(TEXTS)[np.arange(4), text.label_ids(labels)]).mean()
        np.testing.assert_allclose(trainer.step(text.encode(TEXTS), labels), loss, rtol=1e-5)
