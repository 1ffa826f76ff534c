using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>What the ranks of a data-parallel run do together. Each member but <see cref="Shard"/> must be called on all of them.</summary>
internal sealed class Replicas
{
    /// <summary>Each rank needs a stream of random numbers, and shuffling takes one.</summary>
    private const int MaxRanks = ushort.MaxValue;

    private readonly ICommunicator _link;

    public Replicas(ICommunicator link)
    {
        _link = link;
        Rank = link.Rank;
        Size = link.Size;
        Require(
            Size <= MaxRanks && Rank >= 0 && Rank < Size,
            $"Trainer: a communicator has 1 to {MaxRanks} ranks, numbered from 0, got rank {Rank} of {Size}.");
    }

    public int Rank { get; }

    public int Size { get; }

    /// <summary>This rank's part of some rows. The first ranks get what is left over.</summary>
    public Range Shard(Range rows)
    {
        var (each, extra) = Math.DivRem(rows.End.Value - rows.Start.Value, Size);
        int start = rows.Start.Value + Rank * each + Math.Min(Rank, extra);
        return start..(start + each + (Rank < extra ? 1 : 0));
    }

    public void Sum(NDarray buffer) => _link.Sum(buffer);

    public void Sum(double[] values) => Sum(ND.Wrap(values));

    public bool Any(bool says)
    {
        double[] votes = [says ? 1 : 0];
        Sum(votes);
        return votes[0] > 0;
    }

    /// <summary>Gives every rank what rank 0 has, which may be nothing.</summary>
    public SavedState? Share(SavedState? state)
    {
        // The others first learn each array's dtype and shape, so that the arrays themselves travel without being packed.
        using var stream = new MemoryStream();
        if (Rank == 0 && state is not null)
        {
            Safetensors.Write(stream, state.Tensors.ToDictionary(entry => entry.Key, entry => Form(entry.Value)), state.Fields);
        }

        long[] length = [stream.Length];
        _link.Broadcast(ND.Wrap(length));
        if (length[0] == 0)
        {
            return null;
        }

        byte[] bytes = Rank == 0 ? stream.ToArray() : new byte[length[0]];
        _link.Broadcast(ND.Wrap(bytes));
        SafetensorsFile contents = Safetensors.ReadWhole(new MemoryStream(bytes));
        Dictionary<string, NDarray> tensors = [];
        foreach (var (name, form) in contents.Tensors.OrderBy(entry => entry.Key, StringComparer.Ordinal))
        {
            int[] spec = form.As<int>().ToArray();
            tensors[name] = NDarray.Of(Rank == 0 ? state!.Tensors[name].Value.Clone() : Value.Allocate(new((DType)spec[0], spec[1..])));
            _link.Broadcast(tensors[name]);
        }

        return new(tensors, contents.Metadata);

        static NDarray Form(NDarray array) => ND.Array<int>([(int)array.DType, .. array.Shape]);
    }

    /// <summary>Shares what rank 0 alone reads. If that fails, it fails on every rank, so that none is left waiting.</summary>
    public SavedState? ReadOnce(Func<SavedState?> read)
    {
        const string Failure = "failure";
        SavedState? state;
        try
        {
            state = Rank == 0 ? read() : null;
        }
        catch (Exception error)
        {
            Share(new(new Dictionary<string, NDarray>(), new Dictionary<string, string> { [Failure] = error.Message }));
            throw;
        }

        state = Share(state);
        Expect(state?.Fields.ContainsKey(Failure) != true, $"On rank 0: {state!.Fields[Failure]}");
        return state;
    }

    /// <summary>Ranks that disagree would wait for each other for ever, or add up what does not belong together.</summary>
    public void RequireSame(IReadOnlyDictionary<string, string> settings)
    {
        SavedState first = Share(new(new Dictionary<string, NDarray>(), settings))!;
        string? difference = RunSettings.Difference(settings, first.Fields, "on rank 0");
        double[] differs = new double[Size];
        differs[Rank] = difference is null ? 0 : 1;
        Sum(differs);

        // Only the rank that differs knows how.
        int culprit = difference is null ? Array.IndexOf(differs, 1) : Rank;
        string detail = difference is null ? "" : $": {difference}";
        Require(
            culprit < 0,
            $"Trainer: every rank must have the same model, settings and arrays, but rank {culprit} differs from rank 0{detail}.");
    }
}
