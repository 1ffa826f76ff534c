namespace NDNet.Ops;

/// <summary>The cells around each place of a grid, and their weights, as <see cref="WeightedTakeOp"/> takes them.</summary>
internal sealed class GridTaps
{
    private readonly Shape _grid;
    private readonly AxisTaps[] _axes;

    public GridTaps(Term grid, Shape images, Attributes a)
    {
        _grid = grid.Shape;
        _axes = new AxisTaps[images.Count - 2];
        Term places = grid.Reshape(Shape.From([_grid[0], 1, _grid[1..^1].Size, _axes.Length]));
        for (int axis = 0; axis < _axes.Length; axis++)
        {
            // A place names the last axis first.
            Term coordinate = places.Apply(SlicingOps.Select, new Attributes(("axis", 3), ("index", axis)));
            _axes[axis] = new(coordinate, images, images.Count - 1 - axis, a);
        }
    }

    public Term Indices() => Combine(ArithmeticOps.Add, axis => axis.Offsets());

    public Term Weights() => Combine(ArithmeticOps.Multiply, axis => axis.Weights());

    /// <summary>The grid's gradient, from that of the weights.</summary>
    public Term GridGradient(Term ofWeights)
    {
        Term[] parts = Array.ConvertAll(_axes, moved =>
            (ofWeights * Combine(ArithmeticOps.Multiply, axis => axis == moved ? axis.Slopes() : axis.Weights()))
                .Sum([1]).Reshape(_grid.With(_grid.Count - 1, 1)));
        return parts[0].Apply(SlicingOps.Concat, new Attributes(("axis", -1)), parts.AsSpan(1));
    }

    /// <summary>Joins each tap of one axis with each of every other's.</summary>
    private Term Combine(Op op, Func<AxisTaps, Term> part)
    {
        Term all = part(_axes[0]);
        foreach (AxisTaps axis in _axes[1..])
        {
            Term next = part(axis);
            int batch = all.Shape[0], inner = all.Shape[1], outer = next.Shape[1], places = all.Shape[2];
            all = next.Reshape([batch, outer, 1, places]).Apply(op, all.Reshape([batch, 1, inner, places]))
                .Reshape([batch, outer * inner, places]);
        }

        return all;
    }

    /// <summary>The taps along one axis of the images. Its results have the shape (N, taps, places).</summary>
    private sealed class AxisTaps
    {
        /// <summary>The parameter of Keys' cubic kernel.</summary>
        private const double Cubic = -0.75;

        private readonly Shape _images;
        private readonly int _axis, _size, _count;
        private readonly string _padding;
        private readonly bool _alignsCorners;

        /// <summary>The place in cells, before and after the padding has moved it; its cell; and each tap's distance from that.</summary>
        private readonly Term _free, _place, _cell, _steps;

        public AxisTaps(Term coordinate, Shape images, int axis, Attributes a)
        {
            _images = images;
            _axis = axis;
            _size = images[axis];
            _count = a.Text("mode") switch { "nearest" => 1, "bilinear" => 2, _ => 4 };
            _padding = a.Text("padding_mode");
            _alignsCorners = a.Flag("align_corners");
            _free = _alignsCorners ? (coordinate + 1) * Scale : (coordinate + 1) * Scale - 0.5;
            _place = _count == 4 ? _free : Confined(_free);
            _cell = _place.Apply(ViewOps.Detach).Apply(_count == 1 ? FloatOps.Round : FloatOps.Floor);
            _steps = coordinate.Constant(_count == 4 ? -1 : 0).AsType(DType.Int64).Beside(coordinate)
                .Apply(CountingOps.Count, new Attributes(("shape", new[] { _count, 1 }))).AsType(coordinate.DType);
        }

        private double Scale => (_alignsCorners ? _size - 1 : _size) / 2.0;

        private double Mirror => _alignsCorners ? 0 : -0.5;

        private double Period => Math.Max(4 * Scale, 1);

        /// <summary>1 for the taps after the place, and −1 for the others.</summary>
        private Term Side => (_steps - 0.5).Apply(ArithmeticOps.Sign);

        private Term Distance => (_steps - (_place - _cell)) * Side;

        /// <summary>How far each tap lies along its channel. That of a tap outside makes any sum of offsets negative.</summary>
        public Term Offsets()
        {
            Term cells = _count == 4 ? Confined(_cell + _steps) : _cell + _steps;
            Term isInside = cells.Constant(0).Apply(ComparisonOps.LessEqual, cells) * IsLess(cells, cells.Constant(_size));
            Term offsets = cells.Where(isInside).AsType(DType.Int64) * _images[(_axis + 1)..].Size;
            return isInside.Apply(ConversionOps.Where, offsets, offsets.Constant(-_images[2..].Size));
        }

        public Term Weights()
        {
            if (_count < 4)
            {
                // The nearest cell's weight is 1, unless the place is NaN.
                return _count == 1 ? _place.Apply(ArithmeticOps.Sign) * 0 + 1 : (_place - _cell) * Side + (1 - _steps);
            }

            Term d = Distance;
            return ByDistance((d * (Cubic + 2) - (Cubic + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * Cubic);
        }

        /// <summary>The weights' derivatives by the grid's coordinate.</summary>
        public Term Slopes()
        {
            if (_count < 4)
            {
                return ConfinedSlope() * (Side * (Scale * (_count - 1)));
            }

            Term d = Distance;
            return ByDistance((d * (3 * Cubic + 6) - (2 * Cubic + 6)) * d, ((d * 3 - 10) * d + 8) * Cubic) * (Side * -Scale);
        }

        private static Term IsLess(Term a, Term b) => a.Apply(ComparisonOps.Less, b);

        private Term ByDistance(Term near, Term far) =>
            IsLess((_steps - 0.5).Apply(ArithmeticOps.Abs), _steps.Constant(1)).Apply(ConversionOps.Where, near, far);

        private Term Phase(Term place) => (place - Mirror).Apply(ArithmeticOps.Abs).Apply(ArithmeticOps.Remainder, place.Constant(Period));

        /// <summary>Brings a place into the input as the padding says.</summary>
        private Term Confined(Term place)
        {
            if (_padding == "reflection")
            {
                Term phase = Phase(place);
                place = phase.Apply(ArithmeticOps.Minimum, Period - phase) + Mirror;
            }

            return _padding == "zeros" ? place : place.Apply(ArithmeticOps.Clip, place.Constant(0), place.Constant(_size - 1));
        }

        /// <summary>The derivative of <see cref="Confined"/>, which is zero on the border and past it.</summary>
        private Term ConfinedSlope()
        {
            Term slope = _padding == "reflection"
                ? ((_free - Mirror) * (Period / 2 - Phase(_free))).Apply(ViewOps.Detach).Apply(ArithmeticOps.Sign)
                : _free.Constant(1).Beside(_free).BroadcastTo(_free.Shape);
            return _padding == "zeros" ? slope
                : slope.Where(IsLess(_place.Constant(0), _place) * IsLess(_place, _place.Constant(_size - 1)));
        }
    }
}
