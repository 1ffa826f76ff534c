namespace NDNet.Layers;

/// <summary>
/// Where the examples of a batch of N lie in an array: place i along the axis belongs to example (i / inner) mod N. So logits of shape
/// (N, T, V) have (0, 1), and reshaped to (N·T, V) they have (0, T). A batch of one may lose its axis, which is then −1.
/// </summary>
internal readonly record struct RowAxis(int Axis, int Inner)
{
    public static readonly RowAxis First = new(0, 1);

    /// <summary>One number for each example, laid out to broadcast against an array of this shape.</summary>
    public NDarray Spread(NDarray values, Shape shape)
    {
        int rows = values.Shape[0];
        if (rows == 1)
        {
            return values.Squeeze(0);
        }

        int length = shape[Axis];
        NDarray along = length == rows ? values : values.Reshape([rows, 1]).BroadcastTo([length / (rows * Inner), rows, Inner]);
        return along.Reshape([.. Enumerable.Repeat(1, Axis), length, .. Enumerable.Repeat(1, shape.Count - Axis - 1)]);
    }

    /// <summary>Null if the new shape splits the examples over several axes.</summary>
    public RowAxis? Reshaped(Shape input, Shape output, int rows)
    {
        long rowStride = input[(Axis + 1)..].Size * Inner;
        for (int axis = 0; axis < output.Count && output.Size > 0; axis++)
        {
            long stride = output[(axis + 1)..].Size;
            if (rowStride % stride == 0 && stride * output[axis] % (rowStride * rows) == 0)
            {
                return new(axis, (int)(rowStride / stride));
            }
        }

        return null;
    }
}
