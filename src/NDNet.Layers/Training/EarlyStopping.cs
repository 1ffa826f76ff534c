using NDNet.Autograd;

namespace NDNet.Layers;

/// <summary>Keeps the weights of the best epoch. All else follows from the history, so a checkpoint needs no more.</summary>
internal sealed class EarlyStopping
{
    private readonly EarlyStoppingOptions _options;
    private readonly IReadOnlyList<double> _series;
    private readonly string _monitor;
    private readonly int _sign;
    private double _best = double.PositiveInfinity;
    private double _lastImprovement = double.PositiveInfinity;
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
        Require(
            options.Maximize is not null || metric is not { IsBetterHigh: null },
            $"early_stopping: set maximize, to say whether a higher '{_monitor}' is better.");
        bool maximize = options.Maximize ?? metric?.IsBetterHigh ?? false;
        _options = options;
        _series = history[_monitor];
        _sign = maximize ? -1 : 1;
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
            if (isBest)
            {
                _best = cost;
            }

            if (cost < _lastImprovement - _options.MinDelta)
            {
                _lastImprovement = cost;
                _waited = 0;
            }
            else
            {
                _waited++;
            }
        }

        return isBest;
    }
}
