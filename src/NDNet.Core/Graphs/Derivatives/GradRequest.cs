using NDNet.Autograd;

namespace NDNet.Graphs;

/// <summary>Asks for the gradients of some inputs.</summary>
/// <param name="Outputs">What depends on them.</param>
/// <param name="Seeds">The gradient of each output, or one that broadcasts to it.</param>
/// <param name="Inputs">Any values on the tape. One may depend on another.</param>
/// <param name="CreateGraph">Whether the gradients can be differentiated in their turn.</param>
internal sealed record GradRequest(Value[] Outputs, Value[] Seeds, Value[] Inputs, bool CreateGraph)
{
    /// <summary>Walks the tape, and leaves it as it was. Null stands for an input that no output depends on.</summary>
    public Value?[] Run()
    {
        using GradMode.Scope mode = GradMode.Use(CreateGraph);
        Edge[] ends = Array.ConvertAll(Inputs, Edge.Of);
        var pass = new BackwardPass([.. Outputs.Zip(Seeds, Seed)], ends, allLeaves: false, CreateGraph);
        return Array.ConvertAll(ends, end => pass.Find(end)?.Under(null));
    }

    private static (Value, Value) Seed(Value output, Value seed) => BackwardPass.Seed(
        output, (Value)(seed.Number is null ? seed : seed.Beside(output)).BroadcastTo(output.Shape));
}
