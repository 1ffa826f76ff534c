using NDNet.Ops;

namespace NDNet;

/// <summary>Reads einsum's notation.</summary>
internal static class EinsumSubscripts
{
    /// <summary>A label for each axis of each operand and of the result. They count from 0, in order of first use.</summary>
    public static (List<int>[] Inputs, int[] Output) Parse(string subscripts, Shape[] shapes)
    {
        string[] sides = subscripts.Replace(" ", "", StringComparison.Ordinal).Split("->"), terms = sides[0].Split(',');
        Require(sides.Length <= 2, $"the subscripts can have only one '->'.");
        Require(terms.Length == shapes.Length, $"the subscripts are for {terms.Length} operands, but {shapes.Length} were given.");

        // A letter stands for itself, and an axis of the ellipsis for its negative place from the ellipsis's end.
        int[][] inputs = new int[terms.Length][];
        for (int i = 0; i < terms.Length; i++)
        {
            inputs[i] = Indices(terms[i], letters => Math.Max(shapes[i].Count - letters, 0));
            Require(inputs[i].Length == shapes[i].Count, $"the subscripts '{terms[i]}' do not fit operand {i}, of shape {shapes[i]}.");
        }

        int[] all = [.. inputs.SelectMany(indices => indices)], distinct = [.. all.Distinct()];
        int unnamed = distinct.Count(index => index < 0);
        int[] output = sides.Length == 2
            ? Indices(sides[1], _ => unnamed)
            : [.. distinct.Where(index => index < 0 || all.AsSpan().Count(index) == 1).Order()];
        Require(output.Count(index => index < 0) == unnamed, $"the result's subscripts need '...' for the axes without a letter.");
        foreach (int index in output)
        {
            Require(distinct.Contains(index), $"the result's index '{(char)index}' is not that of any operand.");
            Require(output.AsSpan().Count(index) == 1, $"the result has the index '{(char)index}' more than once.");
        }

        Require(distinct.Length <= EinsumOp.MostLabels, $"there can be at most {EinsumOp.MostLabels} indices, got {distinct.Length}.");
        return (Array.ConvertAll(inputs, indices => new List<int>(Labels(indices))), Labels(output));

        int[] Labels(int[] indices) => Array.ConvertAll(indices, index => Array.IndexOf(distinct, index));
    }

    /// <param name="term">The subscripts of one array.</param>
    /// <param name="unnamed">Given the number of letters, how many axes an ellipsis stands for.</param>
    private static int[] Indices(string term, Func<int, int> unnamed)
    {
        string[] parts = term.Split("...");
        string letters = string.Concat(parts);
        Require(letters.Length <= Shape.MaxRank, $"an array can have at most {Shape.MaxRank} axes, got {letters.Length} subscripts.");
        Require(parts.Length <= 2, $"an array's subscripts can have only one '...'.");
        Require(letters.All(char.IsAsciiLetter), $"the subscripts '{term}' may hold only the letters a to z and A to Z, and '...'.");
        List<int> indices = [.. letters];
        int count = parts.Length == 2 ? unnamed(letters.Length) : 0;
        indices.InsertRange(parts[0].Length, Enumerable.Range(-count, count));
        return [.. indices];
    }
}
