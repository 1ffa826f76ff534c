"""What a model file holds, and what a loaded model can do."""

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import ndnet as nd
from ndnet import nn
from support.small_models import description, layer, losses, mlp, normal, same


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ndnet"


@pytest.fixture
def reloaded(path):
    def save_and_load(model, example, **options):
        nd.save(model, path, example=example, **options)
        return nd.load(path)

    return save_and_load


def test_safetensors_reads_the_weights_under_their_state_dict_names(path):
    model = mlp()
    nd.save(model, path, example=normal(5, 4))
    tensors = {k: v for k, v in load_file(path).items() if not k.startswith("__ndnet__.")}
    assert tensors.keys() == model.state_dict().keys()
    for name, array in model.state_dict().items():
        same(tensors[name], array)


def test_a_mapped_model_takes_writes_that_never_reach_its_file(path):
    model, x = nn.Dense(256, 256), normal(5, 256)
    nd.save(model, path, example=x)
    contents = path.read_bytes()
    mapped = nd.load(path, mmap=True)
    same(mapped(x), model(x))
    np.asarray(mapped.weight)[:] = 0
    same(mapped(x), np.broadcast_to(model.bias, (5, 256)))
    assert path.read_bytes() == contents
    with pytest.raises(TypeError, match="mmap=True needs a path, got bytes"):
        nd.load(contents, mmap=True)


def test_the_checksum_survives_rewriting_by_another_tool(path):
    nd.save(mlp(), path, example=normal(5, 4))
    with safe_open(path, "np") as file:
        fields = file.metadata()
    save_file({k: v.copy() for k, v in load_file(path).items()}, path, fields)
    assert nd.verify(path) == 0


def test_saving_changes_nothing_and_is_repeatable(path):
    model, x = mlp(), normal(5, 4)
    nd.save(model, path, example=x)
    first = path.read_bytes()
    nd.save(model, path, example=x)
    assert path.read_bytes() == first
    assert model.training
    assert losses(model) == losses(mlp())


def test_a_loaded_model_trains_as_the_original(reloaded, path):
    model = mlp()
    loaded = reloaded(model, normal(1, 4))
    assert not loaded.training
    assert "training_graph" not in description(path)["entries"][0]
    assert losses(loaded) == losses(model)
    assert list(loaded.state_dict()) == list(model.state_dict())
    for name, array in model.state_dict().items():
        same(loaded.state_dict()[name], array)


@pytest.mark.parametrize("root", [False, True])
@pytest.mark.parametrize("child", ["0", "1", "2", "3"])
def test_each_layer_follows_its_own_mode(reloaded, path, root, child):
    model = nn.Sequential(
        nn.BatchNorm(4),
        nn.Dropout(0.5),
        layer(lambda self, x: x * 2 if self.training else x + 1),
        layer(lambda self, x: nn.dropout(x, 0.5, training=False)),
    )
    x = normal(8, 4)
    outputs = []
    for each in (reloaded(model, x), model):
        each.train(root).sublayer(child).train(not root)
        nd.seed(3)
        outputs.append(each(x))
    same(*outputs)
    assert "training_graph" in description(path)["entries"][0]


def test_training_may_give_more_outputs_than_evaluation(reloaded):
    model = layer(lambda self, x: (x, self.aux(x)) if self.training else x, aux=nn.Dense(4, 2))
    x = normal(3, 4)
    loaded = reloaded(model, x)
    same(loaded(x), x)
    same(loaded.sublayer("aux")(x), model.aux(x))
    same(loaded.train()(x)[1], model(x)[1])


def test_frozen_layers_stay_frozen_and_can_thaw(reloaded):
    model = mlp()
    model.body.trainable = False
    loaded = reloaded(model, normal(5, 4))
    assert [p.requires_grad for p in loaded.parameters()] == [False] * 4 + [True] * 2
    assert losses(loaded) == losses(model)
    same(loaded.state_dict()["body.1.running_mean"], np.zeros(6, np.float32))
    loaded.trainable = model.trainable = True
    assert losses(loaded) == losses(model)


def test_tied_parameters_and_shared_layers_stay_one(reloaded):
    shared, tied = nn.Sequential(nn.Dense(4, 4), nn.BatchNorm(4)), nn.Dense(4, 4)
    tied.weight = shared.sublayer("0").weight
    model = nn.Sequential(shared, tied, shared)
    loaded = reloaded(model, normal(5, 4))
    assert len(loaded.parameters()) == 5
    assert losses(loaded) == losses(model)
    with pytest.raises(ValueError, match="several paths"):
        loaded.replace("2", nn.ReLU())


@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf, -0.0, 5e-324, 1e300, 0.1])
def test_special_numbers_keep_their_bits(reloaded, value):
    model = layer(lambda self, x: nd.where(x > 0, x, value))
    x = normal(3, 4).astype(np.float64)
    same(reloaded(model, x)(x), model(x))


def test_several_methods_survive_saving_twice(path):
    class Autoencoder(nn.Layer):
        def __init__(self):
            self.down, self.up = nn.Dense(4, 2), nn.Dense(2, 4)

        def forward(self, x):
            return self.down(x)

        def decode(self, code):
            return nd.tanh(self.up(code))

    model, code = Autoencoder(), normal(7, 2)
    nd.save(model, path, example=normal(3, 4), methods={"decode": normal(3, 2)})
    nd.save(nd.load(path), path)
    loaded = nd.load(path)
    same(nd.Predictor(loaded, method="decode")(code=code), model.decode(code))
    same(loaded.sublayer("up")(code), model.up(code))
    with pytest.raises(ValueError, match="no method 'encode', only 'forward', 'decode'"):
        nd.Predictor(loaded, method="encode")


def test_saving_again_keeps_signature_and_metadata_of_any_text(reloaded, path):
    metadata = {'"\\\0\n': ["猫", "😀", "</b>\u2028"], "": {"n": 2**70, "x": -0.5, "none": None}}
    axes = {"x": {0: "行"}}
    nd.save(reloaded(mlp(), normal(5, 4), metadata=metadata, dynamic_axes=axes), path)
    predictor = nd.Predictor(nd.load(path))
    assert predictor.metadata == metadata
    assert predictor.inputs == (nd.ArraySignature("x", np.float32, ("行", 4)),)
    assert predictor.outputs == (nd.ArraySignature("output", np.float32, ("行", 3)),)
    assert nd.verify(path) == 0


@pytest.mark.parametrize("metadata", [{"x": np.nan}, {"x": "\ud800"}, {1: 0, "1": 0}, {"x": len}])
def test_metadata_that_json_cannot_hold_leaves_the_old_file(path, metadata):
    path.write_bytes(b"old")
    with pytest.raises((ValueError, TypeError)):
        nd.save(mlp(), path, example=normal(5, 4), metadata=metadata)
    assert path.read_bytes() == b"old"


def test_without_a_sample_no_data_is_stored(reloaded, path):
    nd.save(reloaded(mlp(), normal(5, 4), store_sample=False), path)
    assert not [name for name in load_file(path) if name.startswith("__ndnet__")]
    with pytest.raises(ValueError, match="without a sample"):
        nd.verify(path)


@pytest.mark.parametrize(("group", "rows"), [(1, 16), (5, 15), (20, 40)])
def test_the_sample_is_as_many_of_the_first_16_rows_as_the_model_takes(path, group, rows):
    x = normal(40, 3)
    nd.save(layer(lambda self, x: x.reshape(-1, group, 3).sum(axis=1)), path, example=x)
    same(load_file(path)["__ndnet__.sample.forward.input.0"], x[:rows])
    assert description(path)["entries"][0]["sizes"] == {"batch": rows}


def test_a_loaded_model_converts_to_float64_and_saves_so(reloaded, path):
    model = layer(lambda self, x: self.inner(x) * 0.1 + 1 / len(x), inner=mlp())
    x = normal(5, 4).astype(np.float64) / 3
    loaded = reloaded(model, x).astype(np.float64)
    expected = model.astype(np.float64).eval()(x)
    same(loaded(x), expected)
    nd.save(loaded, path)
    same(nd.load(path)(x), expected)
    assert load_file(path)["__ndnet__.sample.forward.input.0"].dtype == np.float64


def test_a_loaded_model_lends_its_parts_and_takes_a_new_head(reloaded, path):
    model, x, head = mlp().eval(), normal(7, 4), nn.Dense(6, 5)
    loaded = reloaded(model, normal(5, 4))
    same(loaded.sublayer("body")(x), model.body(x))
    loaded.replace("head", head)
    assert nd.Predictor(loaded).outputs[0].shape == ("batch", 5)
    nd.save(loaded, path)
    same(nd.load(path)(x), head(model.body(x)))


def test_replacing_a_layer_that_the_file_never_calls_is_refused(reloaded):
    loaded = reloaded(layer(lambda self, x: x + 1, unused=nn.ReLU()), normal(2, 4))
    with pytest.raises(ValueError, match="never calls the layer 'unused'"):
        loaded.replace("unused", nn.Tanh())


def test_a_dict_example_keeps_the_order_of_forwards_parameters(reloaded):
    a, b = normal(3, 4), np.ones((3, 4), np.float32)
    loaded = reloaded(layer(lambda self, a, b: a - b), {"b": b, "a": a})
    same(loaded(a, b), a - b)
    same(loaded(b=b, a=a), a - b)
    same(nd.Predictor(loaded)(a, b=b), a - b)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ((normal(2, 5), np.zeros(2, np.int32)), r"'x' of shape \(batch, 4\), got \(2, 5\)"),
        ((normal(4), np.zeros(4, np.int32)), r"'x' of shape \(batch, 4\), got \(4,\)"),
        ((normal(2, 4), np.zeros(1, np.int32)), "'batch' has length 1 in 'ids', but 2"),
        ((normal(2, 4), np.full(2, 2**31, np.int64)), "'ids' as int32"),
        ((normal(2, 4),), r"expects 2 inputs \(x, ids\), got 1"),
    ],
)
def test_inputs_are_held_to_the_signature(reloaded, inputs, message):
    model = layer(lambda self, x, ids: x[:, 0] + ids)
    loaded = reloaded(model, (normal(3, 4), np.zeros(3, np.int32)))
    for run in (loaded, nd.Predictor(loaded)):
        with pytest.raises(ValueError, match=message):
            run(*inputs)


def test_damaged_files_are_refused(path):
    nd.save(mlp(), path, example=normal(5, 4))
    whole = path.read_bytes()
    for damaged in (b"", whole[:100], whole[:-1], whole[:-1] + bytes([whole[-1] ^ 1])):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"\w"):
            nd.load(path)
    save_file({"weight": normal(2)}, path)
    with pytest.raises(ValueError, match="not an NDNet model"):
        nd.load(path)


def test_a_model_is_read_from_bytes_or_a_binary_file(tmp_path):
    model, x, path = nn.Dense(3, 2), np.ones((2, 3), np.float32), tmp_path / "model.ndnet"
    nd.save(model, path, example=x)
    contents = path.read_bytes()
    with path.open("rb") as file:
        for source in (contents, bytearray(contents), memoryview(contents), file):
            np.testing.assert_array_equal(nd.load(source)(x), model(x))
        assert not file.closed
    assert nd.verify(contents) == nd.verify(path)
    for damaged in (b"", contents[:-1]):
        with pytest.raises(ValueError, match=r"(?i)file"):
            nd.load(damaged)
    with path.open() as text, pytest.raises(TypeError, match="binary file, got TextIOWrapper"):
        nd.load(text)


def test_a_view_may_be_returned_after_a_write_to_what_it_views(tmp_path):
    class Late(nn.Layer):
        def forward(self, x):
            h = x * 2
            tail = h[:, 1:]
            h += 1
            return tail

    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    nd.save(Late(), tmp_path / "late.ndnet", example=x)
    assert nd.load(tmp_path / "late.ndnet")(x).tolist() == [[3, 5], [9, 11]]
