using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>When a run has stopped improving.</summary>
public sealed record EarlyStoppingOptions
{
    /// <summary>How many epochs in a row without improvement end the run.</summary>
    public int Patience { get; init; } = 5;

    /// <summary>A name in the history. By default "val_loss", or "loss" if there is no validation.</summary>
    public string? Monitor { get; init; }

    /// <summary>An improvement must be larger than this to count against the patience.</summary>
    public double MinDelta { get; init; }

    /// <summary>Whether higher is better. It must be given for a metric of your own.</summary>
    public bool? Maximize { get; init; }
}

/// <summary>Keeps the weights of the best epoch. All else follows from the history, so a checkpoint needs no more.</summary>
internal sealed class EarlyStopping
{
    private readonly EarlyStoppingOptions _options;
    private readonly IReadOnlyList<double> _series;
    private readonly string _monitor;
    private readonly int _sign;
    private double _best = double.PositiveInfinity;
    private double _mark = double.PositiveInfinity;
    private int _seen;
    private int _waited;

    public EarlyStopping(EarlyStoppingOptions options, History history, IEnumerable<Metric> metrics)
    {
        Require(options.Patience > 0, $"early_stopping: patience must be positive, got {options.Patience}.");
        Require(options.MinDelta >= 0, $"early_stopping: min_delta must not be negative, got {options.MinDelta}.");
        _monitor = options.Monitor ?? (history.Names.Contains("val_loss") ? "val_loss" : "loss");
        Require(
            history.Names.Contains(_monitor),
            $"early_stopping: there is no '{_monitor}' to monitor, only {string.Join(", ", history.Names)}.");
        Metric? metric = metrics.FirstOrDefault(metric => _monitor == metric.Name || _monitor == History.ValidationPrefix + metric.Name);
        bool maximize = options.Maximize ?? (metric is null ? false : metric.IsBetterHigh)
            ?? throw Errors.Value($"early_stopping: set maximize, to say whether a higher '{_monitor}' is better.");
        (_options, _series, _sign) = (options, history[_monitor], maximize ? -1 : 1);
    }

    /// <summary>Empty until an epoch has given a finite value.</summary>
    public Dictionary<string, Value> Best { get; set; } = [];

    public bool HasEnded => _waited >= _options.Patience;

    /// <summary>The rule, as a checkpoint stores and compares it.</summary>
    public string Description => FormattableString.Invariant(
        $"{(_sign < 0 ? "max" : "min")} {_monitor}, patience {_options.Patience}, min_delta {_options.MinDelta}");

    /// <summary>Takes in the epochs that the history has gained. Returns whether the last of them is the best so far.</summary>
    public bool CatchUp()
    {
        bool isBest = false;
        for (; _seen < _series.Count; _seen++)
        {
            double cost = _sign * _series[_seen];
            isBest = cost < _best;
            _best = isBest ? cost : _best;
            (_mark, _waited) = cost < _mark - _options.MinDelta ? (cost, 0) : (_mark, _waited + 1);
        }

        return isBest;
    }
}
