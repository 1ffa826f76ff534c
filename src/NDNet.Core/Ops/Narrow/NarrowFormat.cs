using NDNet.Kernels;
using NDNet.Storage;

namespace NDNet.Ops;

/// <summary>
/// All that says how a narrow weight is stored. A weight of shape (N, C, …) is a <see cref="NarrowMatrix"/> of N rows, with axis 1
/// moved last, as the channels of images lie. Attributes: form, shape, and optionally block and zero_points.
/// </summary>
internal sealed class NarrowFormat
{
    /// <summary>The longest row. A few of them must fit a thread's scratch memory.</summary>
    private const long MaxDepth = 1 << 26;

    private static readonly string[] FormNames = ["float16", "bfloat16", "int8", "int4"];

    /// <param name="form">What a code is.</param>
    /// <param name="shape">The weight's own.</param>
    /// <param name="block">How many elements of a row share a scale, or 0 for all.</param>
    /// <param name="hasZeroPoints">Whether they are a part.</param>
    /// <param name="isScaled">False for the integers of an exact product.</param>
    public NarrowFormat(NarrowForm form, Shape shape, long block = 0, bool hasZeroPoints = false, bool isScaled = true)
    {
        bool isInteger = form is NarrowForm.Int8 or NarrowForm.Int4;
        Require(shape.Count >= 2 && shape.Size > 0, $"a narrow weight needs at least two axes and one element, got shape {shape}.");
        Require(shape[1..].Size <= MaxDepth, $"a narrow weight can have at most 2^26 elements in a row, got shape {shape}.");
        Require(block is >= 0 and <= MaxDepth && block % 16 == 0, $"a block must be a multiple of 16, up to 2^26, got {block}.");
        Require(isInteger || (block == 0 && !hasZeroPoints), $"{NameOf(form)} has no blocks or zero points.");
        Require(isScaled || (form == NarrowForm.Int8 && block == 0), $"an exact product takes int8 without blocks.");
        Shape = shape;
        Block = (int)block;
        Matrix = new(form, shape[0], shape[1..].Size, block, isInteger && isScaled, hasZeroPoints);
    }

    /// <summary>What the <see cref="Parts"/> of a scaled weight are called.</summary>
    public static string[] PartNames { get; } = ["codes", "scales", "zero_points"];

    public NarrowForm Form => Matrix.Form;

    public Shape Shape { get; }

    public int Block { get; }

    public bool HasZeroPoints => Matrix.HasZeroPoints;

    public NarrowMatrix Matrix { get; }

    public Attributes Attributes => AddTo(Attributes.None);

    /// <summary>The codes, and then any scales and zero points.</summary>
    public Spec[] Parts
    {
        get
        {
            DType unit = Matrix.Bits == 16 ? DType.UInt16 : DType.UInt8;
            Shape codes = Shape.From(
                [Matrix.Panels, Matrix.PanelBytes / NarrowMatrix.LineBytes, NarrowMatrix.PanelRows, sizeof(uint) / unit.Size()]);
            Shape blocks = Shape.From([Matrix.Panels, Matrix.Blocks, NarrowMatrix.PanelRows]);
            var parts = new Spec[Matrix.Parts];
            parts[^1] = new(DType.UInt8, blocks);
            parts[0] = new(unit, codes);
            if (Matrix.HasScales)
            {
                parts[1] = new(DType.Float32, blocks);
            }

            return parts;
        }
    }

    /// <summary>The weight's axes in the order in which they are stored.</summary>
    public int[] StoredOrder => [0, .. Axes.Range(Shape.Count)[2..], 1];

    public static NarrowFormat Of(Attributes a, bool isScaled = true) =>
        new(ParseForm(a.Text("form")), a.Shape("shape"), a.Has("block") ? a.Whole("block") : 0, a.Flag("zero_points"), isScaled);

    public static NarrowForm ParseForm(string name) => Array.IndexOf(FormNames, name) is >= 0 and var index
        ? (NarrowForm)index
        : throw Errors.Value($"narrow weights are 'float16', 'bfloat16', 'int8' or 'int4', got '{name}'.");

    public static string NameOf(NarrowForm form) => FormNames[(int)form];

    public Attributes AddTo(Attributes others) => others.With("form", NameOf(Form)).With("shape", Shape)
        .With("block", Block > 0 ? Block : null).With("zero_points", HasZeroPoints ? true : null);

    public void RequireParts(ReadOnlySpan<Spec> given)
    {
        Spec[] parts = Parts;
        Require(
            given.SequenceEqual(parts),
            $"a {NameOf(Form)} weight of shape {Shape} is stored as {string.Join(", ", parts)}, got {string.Join(", ", given.ToArray())}.");
    }
}
