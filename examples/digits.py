"""Trains a small CNN on scikit-learn's digits, saves it, and runs the same file in a C# app.

`python dev.py demo` builds the app and runs this. The images are 8×8 handwritten digits from
E. Alpaydin and C. Kaynak's "Optical Recognition of Handwritten Digits".
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import ndnet as nd
from ndnet import nn, optim

APP = Path(__file__).resolve().parents[1] / "artifacts/bin/RunModel/release/RunModel.dll"


def main() -> int:
    parser = argparse.ArgumentParser(description="Trains a CNN on digits, and runs it in C#.")
    parser.add_argument("--device", default="cpu", help="such as gpu, cuda:1 or opencl")
    device = parser.parse_args().device

    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)
    x, x_test, y, y_test = train_test_split(
        images, digits.target, test_size=0.25, stratify=digits.target, random_state=0
    )

    nd.seed(0)
    model = nn.Sequential(
        nn.Conv2D(1, 32, 3, padding="same"), nn.BatchNorm(32), nn.ReLU(),
        nn.Conv2D(32, 64, 3, padding="same"), nn.BatchNorm(64), nn.ReLU(), nn.MaxPool2D(2),
        nn.Flatten(), nn.Dropout(0.3), nn.Dense(64 * 4 * 4, 10),
    )  # fmt: skip
    optimizer = optim.Adam(model.parameters(), lr=1e-3)
    trainer = nd.Trainer(model, nn.cross_entropy, optimizer, device=device)
    trainer.fit(x, y, epochs=15, batch_size=32, metrics=["accuracy"])
    accuracy = trainer.evaluate(x_test, y_test, ["accuracy"])["accuracy"]
    print(f"Test accuracy: {accuracy:.2%} on {len(x_test)} held-out images.")

    nd.save(model, "model.ndnet", example=x[:4])
    print(f"Saved {Path('model.ndnet').resolve()}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        inputs, logits = Path(folder, "x.npy"), Path(folder, "logits.npy")
        np.save(inputs, x_test)
        np.save(logits, nd.Predictor(model)(x_test))
        command = ["dotnet", str(APP), "model.ndnet", str(inputs), str(logits)]
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
