using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Keeps running statistics the same on every rank, by averaging what one step did to them. Averaging the changes, and not
/// the values, leaves a buffer that no rank changed exactly as it was.
/// </summary>
internal sealed class SharedStatistics
{
    private readonly Value[] _buffers;
    private readonly double[] _before;

    /// <summary>To be made before the step.</summary>
    public SharedStatistics(Layer model)
    {
        bool mayWriteAny = model.Inventory.Layers.Exists(entry => entry.Layer.MayWriteBuffers);
        _buffers = [.. model.Inventory.Layers.Where(entry => mayWriteAny || entry.Layer.UsesBatchStatistics)
            .SelectMany(entry => entry.Layer.Members.Arrays).Where(member => !member.Array.IsParameter)
            .Select(member => member.Array.Live).Distinct()];
        _before = Read();
    }

    /// <param name="replicas">The ranks.</param>
    /// <param name="share">This rank's part of the step's rows.</param>
    public void Average(Replicas replicas, double share)
    {
        if (_before.Length == 0)
        {
            return;
        }

        double[] after = Read();

        // A constant may be infinite, as in a mask, and the difference would then be NaN.
        double[] changes = [.. after.Zip(_before, (now, was) => now.Equals(was) ? 0 : (now - was) * share)];
        replicas.Sum(changes);
        int start = 0;
        foreach (Value buffer in _buffers)
        {
            Range part = start..(start + (int)buffer.Shape.Size);
            start = part.End.Value;
            bool isCount = !buffer.DType.IsFloat();
            double[] next = [.. _before[part].Zip(changes[part], (was, change) => was + (isCount ? Math.Round(change) : change))];
            if (!next.AsSpan().SequenceEqual(after.AsSpan(part)))
            {
                Eager.Write(buffer, ND.Array<double>(next, buffer.Shape).AsType(buffer.DType).Value);
            }
        }
    }

    private double[] Read() => [.. _buffers.SelectMany(buffer => NDarray.Of(buffer.Bare()).AsType<double>().ToArray())];
}
