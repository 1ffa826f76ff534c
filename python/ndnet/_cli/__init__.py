"""The `ndnet` command. Its status is 0 for success, 1 for a failure and 2 for wrong usage."""

from __future__ import annotations

import argparse
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NoReturn, get_args

import ndnet as nd
from ndnet._bridge import call
from ndnet._models.quantization import WeightFormat, report_on

from . import reports


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        _complain(f"{message} (see {self.prog} --help)")
        sys.exit(2)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command, and returns its status."""
    options = vars(_parser().parse_args(arguments))
    command = options.pop("run")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: _complain(f"warning: {message}")
            for line in command(**options):
                print(reports.inert(line))
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python flushes again at exit, which must not fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:  # noqa: BLE001 - whatever a file causes, the answer is one line
        _complain(str(error) or type(error).__name__)
        return 1
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="ndnet", description="Looks at NDNet's installation and model files.")
    parser.add_argument("--version", action="version", version=f"ndnet {nd.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, run, operands, purpose in (
        ("info", reports.info, (), "show the runtime, threads and devices, or why .NET fails"),
        ("inspect", reports.inspect, ("path",), "show signatures, metadata, layers and parameters"),
        ("verify", reports.verify, ("path",), "check that a model still gives its stored sample"),
        ("convert", _convert, ("source", "target"), "turn .onnx into .ndnet, or .ndnet into .onnx"),
        ("quantize", _quantize, ("source", "target"), "write a .ndnet file with narrow weights"),
    ):
        command = commands.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(run=run)
        for operand in operands:
            command.add_argument(operand, metavar=operand.upper())
    commands.choices["verify"].add_argument("--device", default="cpu", help="such as gpu or cuda:1")
    quantize = commands.choices["quantize"]
    quantize.epilog = "SOURCE is a .ndnet or .onnx file, or a Hugging Face folder."
    quantize.add_argument("--weights", default="int8", choices=get_args(WeightFormat))
    quantize.add_argument(
        "--skip", action="extend", nargs="+", default=[], metavar="NAME", help="layers to leave out"
    )
    return parser


def _convert(source: str, target: str) -> Iterator[str]:
    extensions = [Path(path).suffix.lower() for path in (source, target)]
    if sorted(extensions) != [".ndnet", ".onnx"]:
        _parser().error(f"convert takes one .onnx and one .ndnet file, got {source} and {target}")
    from ndnet import onnx

    if extensions[0] == ".onnx":
        nd.save(onnx.load(source), target)
    else:
        model = nd.load(source)
        onnx.save(model, target)
        if others := [name for name, *_ in call("ReportFacade.Entries", model)][1:]:
            _complain(f"warning: ONNX holds one entry point, so it lacks {', '.join(others)}.")
    yield f"Wrote {target}"


def _quantize(source: str, target: str, weights: WeightFormat, skip: list[str]) -> Iterator[str]:
    if Path(target).suffix.lower() == ".onnx":
        _parser().error(f"quantize writes a .ndnet file, which convert can turn into {target}")
    found: list[nd.QuantizationReport] = []
    if Path(source).is_dir():
        from ndnet import text

        opened = text.load(source, weights=weights, skip=skip)
        found.append(report_on(opened.model))
        opened.save(target)
    else:
        nd.save(nd.quantize(_load(source), weights, skip=skip, report=found.append), target)
    yield from str(found[0]).split("\n")
    yield f"Wrote {target}, of {Path(target).stat().st_size:,} bytes"


def _load(path: str) -> nd.nn.Layer:
    if Path(path).suffix.lower() != ".onnx":
        return nd.load(path)
    from ndnet import onnx

    return onnx.load(path)


def _complain(message: str) -> None:
    print("ndnet:", reports.inert(" ".join(message.strip().split("\n"))), file=sys.stderr)
