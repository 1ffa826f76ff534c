using System.Numerics;
using System.Numerics.Tensors;
using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>What a plan is made for, beside its inputs. The default is a call on whole sequences, with no cache.</summary>
/// <param name="Capacity">How many tokens a row of the cache has room for, unless the model's length is less.</param>
/// <param name="LastOnly">Whether the first output is wanted only at each row's last token.</param>
internal readonly record struct CacheUse(int Capacity, bool LastOnly);

/// <summary>
/// One stream's keys and values, on the predictor's device, and how many tokens each row has. A call writes past those lengths, where
/// nothing counts, and they move on only once it has succeeded.
/// </summary>
/// <param name="batch">The number of rows.</param>
/// <param name="device">Null for the CPU.</param>
internal sealed unsafe class KeyValueCache(int batch, DeviceBackend? device)
{
    /// <summary>The capacity doubles from here, so a sequence of n tokens costs log n plans, and at most twice its memory.</summary>
    private const int FirstCapacity = 256;

    private readonly long[] _lengths = OneForEachRow(batch);
    private readonly long[] _lastTokens = OneForEachRow(batch);
    private Value[] _arrays = [];
    private int _capacity = FirstCapacity;
    private int _maxLength = int.MaxValue;

    /// <summary>
    /// For generation: how many of the next call's tokens are real in each row, the rest being padding. The first output then has only
    /// the last real one's. Null if all are real, and all outputs are wanted.
    /// </summary>
    public int[]? RealTokens { get; init; }

    /// <summary>The number of tokens in the longest row.</summary>
    public int Longest => (int)TensorPrimitives.Max<long>(_lengths);

    /// <summary>Makes the next growth at least this large.</summary>
    public void Reserve(long tokens) => _capacity = CapacityFor(tokens);

    /// <summary>Which plan serves a call whose first input has this shape.</summary>
    public CacheUse UseFor(ReadOnlySpan<int> input)
    {
        Require(input.Length >= 2, $"Predictor: with a KV cache the first input must have the shape (batch, time, ...).");
        Require(
            input[0] == batch,
            $"The carried state is for a batch of {batch}, but the input has {input[0]} rows. Make a state of that size with new_state.");
        int steps = input[1];
        RequireRoom(steps, _maxLength);
        return new(CapacityFor((long)Longest + steps), LastOnly: RealTokens is not null && steps > 1);
    }

    /// <summary>Grows to what a plan needs, and binds its sources.</summary>
    public void Bind(Workspace workspace, CacheLayout layout)
    {
        RequireRoom(layout.Steps, layout.MaxLength);
        Fit(layout);
        for (int row = 0; row < batch; row++)
        {
            _lastTokens[row] = Math.Max(RealTokensIn(row, layout) - 1, 0);
        }

        fixed (long* lengths = _lengths, lastTokens = _lastTokens)
        {
            workspace.Bind(layout.LengthsSource, (byte*)lengths);
            workspace.Bind(layout.LastTokensSource, (byte*)lastTokens);
        }

        for (int i = 0; i < _arrays.Length; i++)
        {
            workspace.Bind(layout.FirstArraySource + i, _arrays[i]);
        }
    }

    /// <summary>Takes in the tokens of a call that has succeeded.</summary>
    public void Commit(CacheLayout layout)
    {
        for (int row = 0; row < batch; row++)
        {
            _lengths[row] += RealTokensIn(row, layout);
        }
    }

    /// <summary>Forgets all tokens, and keeps the memory.</summary>
    public void Clear() => Array.Clear(_lengths);

    public void Clear(int row) => _lengths[row] = 0;

    /// <summary>Pinned, since a workspace is given its address.</summary>
    private static long[] OneForEachRow(int batch)
    {
        Pool.CheckFits((long)batch * sizeof(long));
        return GC.AllocateArray<long>(batch, pinned: true);
    }

    private int RealTokensIn(int row, CacheLayout layout) => RealTokens?[row] ?? layout.Steps;

    private int CapacityFor(long tokens) => (int)Math.Clamp((long)BitOperations.RoundUpToPowerOf2((ulong)tokens), _capacity, int.MaxValue);

    private void RequireRoom(int steps, int maxLength) => Require(
        (long)Longest + steps <= maxLength,
        $"Predictor: the model's max_length is {maxLength}, but the state holds {Longest} tokens and the input has {steps} more. "
            + $"Reset the state, and start again from fewer tokens.");

    /// <summary>Arrays grow one at a time, so the old and the new cache are never both whole. A failure midway does no harm.</summary>
    private void Fit(CacheLayout layout)
    {
        if (_arrays.Length != layout.Arrays.Length)
        {
            RequireEmpty();
            _arrays = Array.ConvertAll(layout.Arrays, array => Allocate(array.Spec));
        }

        _capacity = layout.Use.Capacity;
        _maxLength = layout.MaxLength;
        for (int i = 0; i < _arrays.Length; i++)
        {
            var (spec, timeAxis) = layout.Arrays[i];
            if (_arrays[i].Spec != spec)
            {
                _arrays[i] = Grown(_arrays[i], spec, timeAxis);
            }
        }
    }

    private Value Grown(Value old, Spec spec, int timeAxis)
    {
        if (old.Rank != spec.Rank || old.Spec with { Shape = old.Shape.With(timeAxis, spec.Shape[timeAxis]) } != spec)
        {
            RequireEmpty();
            return Allocate(spec);
        }

        Value grown = Allocate(spec);
        using OpContext.Scope eager = Recorder.Use(null);
        Eager.Write(Held(grown), Held(old));
        return grown;

        Value Held(Value array) => new(array.DType, array.Region, array.Layout.Slice(timeAxis, 0, Longest));
    }

    private void RequireEmpty() => Require(
        Longest == 0,
        $"Predictor: this call keeps other arrays than the state holds. Give the same inputs in every call, an attention_mask too.");

    /// <summary>Attention reads nothing past a call's last token, so the contents may be anything.</summary>
    private Value Allocate(Spec spec)
    {
        using Ledger.DeferScope unpooled = Ledger.Defer();
        return device?.Allocate(spec) ?? Value.Allocate(spec);
    }
}
