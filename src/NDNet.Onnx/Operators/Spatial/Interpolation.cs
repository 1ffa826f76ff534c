using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>How a Resize reads its input. What resize2d lacks is done here, by gathering the cells along one axis at a time.</summary>
internal sealed class Interpolation
{
    private readonly string _mode, _rounding;
    private readonly double _cubic, _extrapolation;
    private readonly bool _antialias, _excludesOutside;

    /// <summary>Opset 10 rounds up along an axis that shrinks.</summary>
    private readonly bool _roundsByScale;

    /// <summary>Of shape (2, axes): where the region starts and ends. Null unless the node crops.</summary>
    private readonly Tensor? _region;

    public Interpolation(Use n)
    {
        bool isOld = n.Opset < 11;
        _mode = n.Text("mode", "nearest") is var mode and not "bilinear" ? mode : "linear";
        _rounding = n.Text("nearest_mode", isOld ? "floor" : "round_prefer_floor");
        _roundsByScale = isOld && IsNearest && n.Node.Op == "Resize";
        _cubic = n.Float("cubic_coeff_a", -0.75f);
        _extrapolation = n.Float("extrapolation_value", 0);
        _antialias = n.Flag("antialias") && !IsNearest;
        _excludesOutside = n.Flag("exclude_outside");
        Coordinates = n.Text("coordinate_transformation_mode", isOld ? "asymmetric" : "half_pixel");
        if (Coordinates == "tf_crop_and_resize")
        {
            _region = n[1].Cast(DType.Float32).Reshape(2, n.Ints("axes") is [_, ..] axes ? axes.Length : n[0].Rank);
        }
    }

    public string Coordinates { get; }

    public bool IsNearest => _mode == "nearest";

    /// <summary>The mode, as resize2d names it.</summary>
    public string OpMode => IsNearest ? _rounding : _mode;

    /// <summary>Whether an axis is sure to stay as it is.</summary>
    public bool Keeps(Tensor x, ResizedAxis axis) =>
        (axis.Length is null ? axis.Scale!.Number == 1 : axis.Scale is null && axis.Length == x.Shape[axis.Axis])
        && (_region is null || (Edge(0, axis).Number == 0 && Edge(1, axis).Number == 1));

    /// <summary>Whether resize2d can resize an axis.</summary>
    public bool FitsOp(ResizedAxis axis) => _mode != "cubic" && !Coordinates.StartsWith("tf_", StringComparison.Ordinal)
        && (axis.Length is null || axis.Scale is null) && (!(_antialias || _roundsByScale) || axis.Scale?.Number >= 1);

    public Tensor Gather(Tensor x, ResizedAxis[] axes)
    {
        Tensor y = IsNearest ? x : x.AsFloats();
        Tensor? isOutside = null;
        Expr[] lengths = Array.ConvertAll(axes, axis => axis.Length ?? (axis.Scale! * x.Builder.Float32(x.Shape[axis.Axis])).Truncated());

        // Scales that change no length leave the array as it is.
        Expr isCopy = axes.Zip(lengths).Aggregate((Expr)1, (all, pair) => Expr.Min(all, Expr.Equal(x.Shape[pair.First.Axis], pair.Second)));
        foreach (var (axis, length) in axes.Zip(lengths))
        {
            Tensor input = x.Builder.Float32(x.Shape[axis.Axis]);
            Tensor scale = axis.Scale is null ? input.LikeInteger(length) / input
                : Tensor.Where(x.Builder.Integer(isCopy, DType.Bool), input.Like(1), axis.Scale);
            Tensor places = Places(axis, input, length, scale);
            y = IsNearest ? y.Take(axis.Axis, Nearest(places, scale).CellIn(x.Shape[axis.Axis])) : Blend(y, axis.Axis, places, scale);
            if (_region is not null)
            {
                Tensor misses = ((places < places.Like(0)) | (places > input - 1)).Aligned(axis.Axis, x.Rank);
                isOutside = isOutside is null ? misses : isOutside | misses;
            }
        }

        y = isOutside is null ? y : Tensor.Where(isOutside, y.Like(_extrapolation), y);
        return y.DType == x.DType ? y : ToIntegers(y, x.DType);
    }

    private Tensor Edge(int side, ResizedAxis axis) => _region!.Select(0, side).Select(0, axis.Place);

    /// <summary>Where in the input each cell of the result lies. Rounding decides ties, so each step is ONNX Runtime's.</summary>
    private Tensor Places(ResizedAxis axis, Tensor input, Expr length, Tensor scale)
    {
        Tensor cells = input.Builder.Range(length).Cast(DType.Float32), output = input.LikeInteger(length), last = input - 1;
        Tensor isSingle = output <= output.Like(1), steps = (output - 1).Map(ArithmeticOps.Maximum, output.Like(1));
        Tensor centres = (cells + 0.5) / scale;
        return Coordinates switch
        {
            "asymmetric" => cells / scale,
            "align_corners" => cells * last / steps,
            "pytorch_half_pixel" => Tensor.Where(isSingle, cells, centres - 0.5),
            "half_pixel_symmetric" => Shifted(input / 2 * (1 - (output / (scale * input)))),
            "tf_half_pixel_for_nn" => Tensor.Where(scale.Map(ComparisonOps.Equal, scale.Like(1)), cells, centres),
            "tf_crop_and_resize" => Cropped(Edge(0, axis), Edge(1, axis)),
            _ => centres - 0.5,
        };

        Tensor Shifted(Tensor offset) =>
            (offset.Cast(DType.Float64) + ((cells.Cast(DType.Float64) + 0.5) / scale.Cast(DType.Float64)) - 0.5).Cast(DType.Float32);

        Tensor Cropped(Tensor start, Tensor end) =>
            Tensor.Where(isSingle, (start + end) * 0.5 * last, (start * last) + (cells * (end - start) * last / steps));
    }

    private Tensor Nearest(Tensor places, Tensor scale) => _rounding switch
    {
        _ when _roundsByScale => Tensor.Where(scale < scale.Like(1), places.Ceiling(), places.Floor()),
        "floor" => places.Floor(),
        "ceil" => places.Ceiling(),
        "round_prefer_floor" => (places - 0.5).Ceiling(),
        _ => (places + 0.5).Floor(),
    };

    private Tensor Blend(Tensor x, int axis, Tensor places, Tensor scale)
    {
        // Antialiasing widens the filter by as much as the axis shrinks.
        int radius = _mode == "cubic" ? 2 : 1;
        Tensor squeeze = _antialias ? scale.Map(ArithmeticOps.Minimum, scale.Like(1)) : scale.Like(1);
        Expr reach = _antialias ? (scale.Like(radius) / squeeze).Ceiling().Truncated() : radius;
        Tensor cells = (x.Builder.Range(2 * reach) - x.Builder.Integer(reach - 1)).Cast(DType.Float32).ExpandDims(1) + places.Floor();
        Tensor distances = ((cells - places) * squeeze).Map(ArithmeticOps.Abs).Cast(x.DType);
        Tensor weights = _mode == "cubic" ? Sampling.CubicWeights(distances, _cubic) : (1 - distances).Map(ActivationOps.Relu);
        if (_excludesOutside && (_antialias || _mode == "cubic"))
        {
            weights = Tensor.Where(cells.IsIn(x.Shape[axis]), weights, weights.Like(0));
        }

        // A place far outside a crop has no weights, and is replaced later.
        Tensor total = weights.Reduce(ReductionOps.Sum, [0], keepDims: true);
        weights /= Tensor.Where(total.Map(ComparisonOps.Equal, total.Like(0)), total.Like(1), total);
        return new Taps(cells.CellIn(x.Shape[axis]).ExpandDims(0), weights.ExpandDims(0), x.Shape[axis]).ReadAlong(x, axis);
    }

    /// <summary>ONNX Runtime truncates a linear blend of integers, and rounds the others, which may also overshoot.</summary>
    private Tensor ToIntegers(Tensor y, DType dtype)
    {
        var (lowest, highest) = Scalar.Range(dtype);
        return (_antialias || _mode == "cubic" ? (y + 0.5).Floor().Clip(y.Like(lowest.Real), y.Like(highest.Real)) : y).Cast(dtype);
    }
}
