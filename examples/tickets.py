"""Fine-tunes a pretrained transformer to route support tickets, and saves it as one file.

usage: python examples/tickets.py all-MiniLM-L6-v2 samples/tickets.csv [--device gpu]

The first argument is a Hugging Face folder. The second has the columns label and text.
A .NET application then needs nothing but tickets.ndnet:

    TextModel text = TextModel.Load("tickets.ndnet");
    NDarray<float> probabilities = text.Classify(["My invoice is wrong"]);
"""

import argparse

import pandas as pd

import ndnet as nd
import ndnet.text
from ndnet import nn, optim


def main() -> None:
    parser = argparse.ArgumentParser(description="Fine-tunes a classifier of texts.")
    parser.add_argument("folder")
    parser.add_argument("tickets")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--lr", type=float, default=3e-5)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    # A label such as "None" or "404" is a name like any other. An empty cell is refused below.
    table = pd.read_csv(arguments.tickets, dtype=str, keep_default_na=False, na_values=[""])
    table = table[["label", "text"]].dropna(how="all")

    counts = table.label.value_counts().to_dict()
    if len(counts) < 2 or min(counts.values()) < 2:
        parser.error(f"Two labels or more need two tickets each. Check their spelling: {counts}")

    labels = table.label.unique()
    text = ndnet.text.load(arguments.folder, labels=labels)
    optimizer = optim.AdamW(text.model.parameters(), lr=arguments.lr)
    trainer = nd.Trainer(text.model, nn.cross_entropy, optimizer, device=arguments.device)
    trainer.fit(text.encode(table.text), table.label, epochs=arguments.epochs, batch_size=8)
    text.save("tickets.ndnet")

    text = ndnet.text.load("tickets.ndnet")
    question = "My invoice is wrong"
    for label, probability in zip(labels, text.classify(question), strict=True):
        print(f"{question!r} is {label} with probability {probability:.2f}.")


if __name__ == "__main__":
    main()
