using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

/// <summary>What subscripts select, by NumPy's rules: a view, and then the elements that any index arrays pick from it.</summary>
internal sealed class Selection
{
    private readonly List<(int Axis, NDarray Array)> _arrays = [];
    private readonly NDarray _view;
    private readonly int _at;

    public Selection(NDarray x, Subscript[] subscripts)
    {
        ArgumentNullException.ThrowIfNull(subscripts);
        int spare = Promotion.Given(x).Rank - subscripts.Sum(subscript => subscript.Takes), axis = 0;
        if (spare < 0 || subscripts.Count(subscript => subscript.Kind == SubscriptKind.Ellipsis) > 1)
        {
            throw spare < 0
                ? Errors.Index($"Too many indices: an array of shape {x.Shape} was given {x.Rank - spare}.")
                : Errors.Index($"An index can have only one ellipsis.");
        }

        _view = WithoutPositions(x, subscripts, spare);
        int first = Array.FindIndex(subscripts, Picks);
        int last = Array.FindLastIndex(subscripts, Picks);
        for (int place = 0; place < subscripts.Length; place++)
        {
            Subscript subscript = subscripts[place];
            if (place == first && Array.TrueForAll(subscripts[first..last], Picks))
            {
                _at = axis;
            }

            switch (subscript)
            {
                case { Kind: SubscriptKind.Slice, IsWhole: false }:
                    _view = NDarray.Apply(SlicingOps.Slice, SliceOp.Of(axis, subscript.Start, subscript.Stop, subscript.Step), _view.Value);
                    break;
                case { Kind: SubscriptKind.NewAxis }:
                    _view = _view.ExpandDims(axis);
                    axis++;
                    break;
                case { Array: { DType: DType.Bool, Rank: 0 } flag }:
                    _view = _view.ExpandDims(axis);
                    _arrays.Add((axis, flag.ExpandDims(0)));
                    axis++;
                    break;
                case { Array: { } array }:
                    _arrays.Add((axis, array.DType != DType.Bool || array.Shape == _view.Shape.Slice(axis, array.Rank)
                        ? array
                        : throw Errors.Index(
                            $"A mask of shape {array.Shape} does not match axes of lengths {_view.Shape.Slice(axis, array.Rank)}.")));
                    break;
            }

            axis += subscript.Kind switch { SubscriptKind.Ellipsis => spare, SubscriptKind.Position => 0, _ => subscript.Takes };
        }

        _view = ReferenceEquals(_view, x) && _arrays.Count == 0 ? NDarray.Apply(ViewOps.Alias, Attributes.None, x.Value) : _view;

        // Beside an index array, a plain position counts as one too.
        static bool Picks(Subscript subscript) => subscript.Kind is SubscriptKind.Position or SubscriptKind.Array;
    }

    public NDarray Read()
    {
        if (_arrays.Count == 0)
        {
            return _view;
        }

        var (attributes, indices) = Indices();
        return NDarray.Apply(IndexingOps.Gather, attributes, [_view.Value, .. indices]);
    }

    public void Write(NDarray value)
    {
        Value target = _view.Value;
        Value source = Promotion.To(target.DType, value);
        if (_arrays.Count == 0)
        {
            InPlace.Assign(target, Trimmed(source, target.Rank));
        }
        else if (source.Rank == 0 && _arrays is [(int axis, { DType: DType.Bool } mask)])
        {
            // One value needs no count of the places, and so can be traced.
            int[] after = [.. Enumerable.Range(mask.Rank, target.Rank - axis - mask.Rank)];
            InPlace.ApplyInto(ConversionOps.Where, Attributes.None, [mask.Beside(_view).ExpandDims(after).Value, source, target], target);
        }
        else
        {
            var (attributes, indices) = Indices();
            int rank = AdvancedIndexingOp.IndexedShape(target.Shape, Array.ConvertAll(indices, index => index.Spec), attributes).Count;
            InPlace.Scatter(attributes, [target, Trimmed(source, rank), .. indices]);
        }
    }

    /// <summary>Positions go first, so that the later views, and their gradients, are small.</summary>
    private static NDarray WithoutPositions(NDarray x, Subscript[] subscripts, int spare)
    {
        int axis = subscripts.Sum(Width);
        for (int place = subscripts.Length - 1; place >= 0; place--)
        {
            axis -= Width(subscripts[place]);
            if (subscripts[place] is { Kind: SubscriptKind.Position, Start: var index })
            {
                x = NDarray.Apply(SlicingOps.Select, new(("axis", axis), ("index", index)), x.Value);
            }
        }

        return x;

        int Width(Subscript subscript) => subscript.Kind == SubscriptKind.Ellipsis ? spare : subscript.Takes;
    }

    /// <summary>A value may have more axes than its target, if those in front have length 1.</summary>
    private static Value Trimmed(Value source, int rank) => source.Rank > rank && source.Shape[..^rank].Size == 1
        ? (Value)source.Apply(ViewOps.Squeeze, new Attributes(("axes", Axes.Range(source.Rank - rank))))
        : source;

    private (Attributes Attributes, Value[] Indices) Indices()
    {
        (int Axis, NDarray Index)[] all = [.. _arrays.SelectMany(item => item.Array.DType == DType.Bool
            ? item.Array.Nonzero().Select((index, i) => (item.Axis + i, (NDarray)index))
            : [item])];
        return (
            new(("axes", Array.ConvertAll(all, item => item.Axis)), ("at", _at)),
            Array.ConvertAll(all, item => ND.Positions(item.Index.Beside(_view))));
    }
}
