using System.Globalization;

namespace NDNet.Onnx;

/// <summary>A number that an <see cref="Expr"/> cannot take apart. Two atoms are the same if their keys are.</summary>
internal abstract class Atom(string key, double least, double greatest)
{
    public string Key => key;

    public double Least => least;

    public double Greatest => greatest;

    public virtual Expr[] Arguments => [];

    /// <summary>The length of an axis.</summary>
    public sealed class Length(Tensor tensor, int axis) : Atom(Spell('d', tensor, axis), 0, int.MaxValue)
    {
        public Tensor Tensor => tensor;

        public int Axis => axis;
    }

    /// <summary>An element, which is read when the model runs. One of a float tensor may only be an attribute as it is.</summary>
    public sealed class Item(Tensor tensor, int index) : Atom(
        Spell('i', tensor, index), tensor.DType == DType.Bool ? 0 : long.MinValue, tensor.DType == DType.Bool ? 1 : long.MaxValue)
    {
        public Tensor Tensor => tensor;

        public int Index => index;
    }

    /// <summary>"broadcast", or a function of a stored formula. A comparison gives 0 or 1.</summary>
    public sealed class Function(string name, Expr[] arguments, double least, double greatest)
        : Atom($"{name}({string.Join(',', arguments.AsEnumerable())})", least, greatest)
    {
        public string Name => name;

        public override Expr[] Arguments => arguments;
    }

    private static string Spell(char kind, Tensor tensor, int place) =>
        string.Create(CultureInfo.InvariantCulture, $"{kind}{tensor.Id}.{place}");
}
