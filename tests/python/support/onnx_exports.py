"""Exports a model to ONNX, and compares what a runtime makes of the file with the model itself."""

import numpy as np
import onnx
import onnxruntime

import ndnet as nd
import ndnet.onnx
from support.tables.checks import as_tuple, assert_close


class Exported:
    """A model's ONNX file, which has passed the checker, in ONNX Runtime."""

    def __init__(self, model, folder, example=None, **options):
        self.model, self.path = model, folder / "model.onnx"
        nd.onnx.save(model, self.path, example=example, **options)
        self.proto = onnx.load(self.path)
        onnx.checker.check_model(self.proto, full_check=True)
        self.ops = [node.op_type for node in self.proto.graph.node]
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.path, settings, ["CPUExecutionProvider"])

    def __call__(self, *arrays):
        names = [x.name for x in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, map(np.asarray, arrays), strict=True)))

    def check_round_trip(self, *arrays):
        """The file, imported again, gives the model's outputs."""
        expected = as_tuple(self.model.eval()(*map(nd.asarray, arrays)))
        for actual, y in zip(as_tuple(nd.onnx.load(self.path)(*arrays)), expected, strict=True):
            assert_close(actual, y, y.dtype.type)

    def check(self, *arrays):
        """The outputs are the model's in evaluation, and have the shapes that the file declares."""
        expected = as_tuple(self.model.eval()(*map(nd.asarray, arrays)))
        inputs = zip(self.session.get_inputs(), arrays, strict=True)
        sizes = {
            axis: n for x, array in inputs for axis, n in zip(x.shape, array.shape, strict=True)
        }
        results = zip(self(*arrays), expected, self.proto.graph.output, strict=True)
        for actual, y, declared in results:
            assert_close(actual, y, y.dtype.type)
            for axis, n in zip(declared.type.tensor_type.shape.dim, actual.shape, strict=True):
                assert (axis.dim_value or sizes.get(axis.dim_param, n)) == n
