using System.Runtime.InteropServices;
using NDNet.Kernels;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>The facts that the ndnet command prints.</summary>
internal static class ReportFacade
{
    /// <summary>The running .NET and its folder.</summary>
    public static (string, string) Runtime() =>
        ($"{RuntimeInformation.FrameworkDescription} ({RuntimeInformation.RuntimeIdentifier})",
            RuntimeEnvironment.GetRuntimeDirectory());

    public static int VectorBits() => Product.VectorBits;

    /// <summary>A loaded model's entry points, with whether each has a sample.</summary>
    public static IEnumerable<object> Entries(Layer model) => StoredModel.Of(model)!.Description.Entries.Select(entry =>
        (object)(entry.Name, entry.Inputs.Select(Text), entry.Outputs.Select(Text), entry.Limits.Phrases(), entry.Tolerances is not null));

    public static string Metadata(Layer model) => StoredModel.Of(model)!.Metadata;

    /// <summary>Each layer's path and kind, the number of parameters that it holds itself, and notes on those.</summary>
    public static IEnumerable<object> Layers(Layer model) => model.Inventory.Layers.Select(entry =>
        (object)(entry.Path, entry.Layer.Kind, Count(entry.Layer.Members.Arrays.Select(own => own.Array)), Notes(entry.Layer)));

    /// <summary>The number of parameters, and of those that are trainable. A tied one counts once.</summary>
    public static (long, long) Totals(Layer model) =>
        (Count(model.Inventory.Arrays), Count(model.Inventory.Arrays.Where(array => array.RequiresGrad)));

    private static IEnumerable<string> Notes(Layer layer) => layer.Members.Arrays.Select(own => own.Array.Live.Narrow?.FormName)
        .Prepend(layer.Trainable ? null : "frozen").OfType<string>().Distinct();

    private static long Count(IEnumerable<StateArray> arrays) => arrays.Where(array => array.IsParameter).Sum(array => array.Size);

    private static string Text(ArraySignature array) => array.ToString();
}
