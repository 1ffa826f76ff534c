using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Gives each parameter and buffer contiguous memory of its own, with as few new arrays as can be.</summary>
internal static class StateMemory
{
    public static void Settle(OnnxModel model)
    {
        DropUnread(model);

        // Separating merged tensors can make far more of them than the file holds.
        double bytes = model.State.Keys.Sum(key => (double)(model.Tensors[key].Value.Narrow?.Bytes ?? model.Tensors[key].Value.Spec.Bytes));
        Expect(
            bytes <= Pool.Limit,
            $"its weights take {Text.Bytes(long.CreateSaturating(bytes))}, but the heap's limit is {Text.Bytes(Pool.Limit)}.");

        var users = new Dictionary<Region, int>(ReferenceEqualityComparer.Instance);
        foreach (NDarray tensor in model.Tensors.Values)
        {
            users[tensor.Value.Region] = users.GetValueOrDefault(tensor.Value.Region) + 1;
        }

        // A matrix is transposed into the memory that the last one of its size has left.
        var spares = new Dictionary<long, NDarray>();
        foreach (string key in model.State.Keys)
        {
            NDarray tensor = model.Tensors[key];
            users[tensor.Value.Region]--;
            bool isOwn = users[tensor.Value.Region] == 0 && !tensor.IsReadOnly;
            if ((isOwn && tensor.IsContiguous) || tensor.Value.Narrow is not null)
            {
                continue;
            }

            if (tensor.Rank == 2 && spares.Remove(tensor.Size, out NDarray? spare))
            {
                spare = spare.Reshape(tensor.Shape);
                spare[..] = tensor;
                model.Tensors[key] = NDarray.Of(spare.Value.Bare());
            }
            else
            {
                model.Tensors[key] = NDarray.Of(tensor.Value.Clone());
            }

            if (isOwn && tensor.Rank == 2 && tensor.Transpose() is { IsContiguous: true } vacated)
            {
                spares[tensor.Size] = vacated;
            }
        }
    }

    private static void DropUnread(OnnxModel model)
    {
        var flow = new Dataflow(model.Graph);
        foreach (string name in model.Tensors.Keys.Where(name => !flow.IsRead(name)).ToList())
        {
            _ = model.Tensors.Remove(name);
            _ = model.Initializers.Remove(name);
            _ = model.State.Remove(name);
        }
    }
}
