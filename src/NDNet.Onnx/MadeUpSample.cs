using NDNet.Graphs;
using NDNet.Kernels;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Finds inputs on which an imported model runs, so that a file can keep a sample of it without the user's example.</summary>
internal static class MadeUpSample
{
    private const long MaxBytes = 64 << 20;
    private const long MaxIterations = 100_000;
    private const int MaxTotals = 8;

    /// <summary>What a branch needs of the lengths shows only when it is taken. Those that take sound want a power of two.</summary>
    private static readonly int[] OtherLengths = [64, 256, 512];

    /// <summary>Null if none of the few that it tries will do, as when integers must describe a shape.</summary>
    public static NDarray[]? For(StoredModel model)
    {
        StoredEntry entry = model.Entry(Arguments.Forward);
        if (Array.Exists(entry.Graph.Nodes, MayNeverEnd))
        {
            return null;
        }

        foreach (IReadOnlyDictionary<string, int> sizes in SizesToTry(entry))
        {
            Spec[] specs = model.ExampleSpecs(entry with { Sizes = sizes });
            foreach (int integer in (int[])[1, 0])
            {
                if (specs.Sum(spec => spec.Bytes) <= MaxBytes && Fill(specs, integer) is var inputs && Works(model, inputs))
                {
                    return inputs;
                }
            }
        }

        return null;
    }

    /// <summary>A loop that ends on real data need not end on any other.</summary>
    private static bool MayNeverEnd(StoredNode node) => (node.Op == DynamicOps.Loop || node.Op is WhileLoopOp)
        && Array.Find(node.Attributes, attribute => attribute.Name == "max_iterations").Value
            is null or Formula.Constant { Value: > MaxIterations };

    private static IEnumerable<IReadOnlyDictionary<string, int>> SizesToTry(StoredEntry entry)
    {
        HashSet<string?> batches = [.. entry.Inputs.Where(input => input.Axes.Count > 1).Select(input => input.Axes[0].Name)];
        string[] others = [.. entry.Sizes.Keys.Where(axis => !batches.Contains(axis))];
        return OtherLengths.Where(_ => others.Length > 0)
            .Select(length => entry.Sizes.ToDictionary(size => size.Key, size => batches.Contains(size.Key) ? size.Value : length))
            .Concat(others.Take(others.Length > 1 ? MaxTotals : 0).Select(AsTotal)).Prepend(entry.Sizes);

        // A mask covers the past and the new tokens, which does not show in any shape where it is only indexed.
        Dictionary<string, int> AsTotal(string axis) =>
            new(entry.Sizes) { [axis] = others.Where(other => other != axis).Sum(other => entry.Sizes[other]) };
    }

    /// <summary>Floats between 0 and 1, where few functions fail. One integer does for ids, masks and counts alike.</summary>
    private static NDarray[] Fill(Spec[] specs, int integer)
    {
        using Generator.Scope seeded = new Generator(0).Use();
        return Array.ConvertAll(specs, spec => spec.DType.IsFloat()
            ? ND.Random.Uniform(spec.Shape, 0.05, 0.95, spec.DType)
            : ND.Full(spec.Shape, integer, spec.DType));
    }

    private static bool Works(StoredModel model, NDarray[] inputs)
    {
        try
        {
            return Samples.Predict(model.Root, new(inputs)).Sum(output => output.Value.Spec.Bytes) <= MaxBytes;
        }
        catch (Exception error) when (Probes.IsModelFailure(error))
        {
            return false;
        }
    }
}
