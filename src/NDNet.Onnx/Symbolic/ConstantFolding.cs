using NDNet.Autograd;
using NDNet.Ops;

namespace NDNet.Onnx;

/// <summary>Works out a constant that an operator needs as a setting. Other work on constants is left to plans, which do it once.</summary>
internal static class ConstantFolding
{
    private const int MaxSize = 1 << 16;

    public static NDarray? Evaluate(Tensor tensor)
    {
        if (tensor.Source is not null || !tensor.IsDerived)
        {
            return tensor.State is null ? tensor.Source : null;
        }

        if (tensor.FixedShape is not { Size: <= MaxSize } shape)
        {
            return null;
        }

        if (tensor.Producer is not { } producer)
        {
            return Array.TrueForAll(tensor.Elements!, item => item.Constant is not null)
                ? ND.Array(Array.ConvertAll(tensor.Elements!, item => item.Constant!.Value)).Reshape(shape).AsType(tensor.DType)
                : null;
        }

        if (producer.Evaluate(_ => null) is not Attributes attributes || Array.Exists(producer.Inputs, input => input.Constant is null))
        {
            return null;
        }

        Value[] results = Engine.Apply(producer.Op, attributes, Array.ConvertAll(producer.Inputs, input => input.Constant!.Value));
        return NDarray.Of(results[Array.IndexOf(producer.Outputs, tensor)]);
    }
}
