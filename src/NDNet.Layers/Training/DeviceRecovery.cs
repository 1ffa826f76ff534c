using System.Diagnostics;
using NDNet.Autograd;
using NDNet.Devices;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>
/// Keeps on the host the state of one step of a trainer whose weights are on a device, and goes back to it if the device is lost. The
/// state is taken anew whenever all weights are home, which they are brought at the end of each epoch, and once a minute.
/// </summary>
internal sealed class DeviceRecovery(Trainer trainer, DeviceBackend device)
{
    private static readonly TimeSpan Interval = TimeSpan.FromMinutes(1);

    private RecoveryPoint? _point;
    private long _takenAt;

    /// <summary>Runs a batch. If the device is lost meanwhile, the error says which step the trainer is at.</summary>
    public Outcome Run(StepRunner runner, StepBatch batch)
    {
        if (_point is not null && (_point.IsAllHome || Stopwatch.GetElapsedTime(_takenAt) > Interval))
        {
            BringHome();
        }

        if (_point is null && runner.Trains && runner.UsesPlans)
        {
            _point = Take();
            _takenAt = Stopwatch.GetTimestamp();
        }

        RecoveryPoint? point = _point;
        try
        {
            using RecoveryPoint.Scope scope = RecoveryPoint.Use(point);
            return trainer.RunOnce(runner, batch);
        }
        catch (DeviceException failure) when (device.IsLost)
        {
            _point = null;
            throw (point ?? new(() => AsOf(trainer.Position.Steps))).Recover(failure);
        }
    }

    /// <summary>Makes the host's weights and optimizer state current, so that losing the device costs nothing.</summary>
    public void BringHome()
    {
        _point?.BringAllHome();
        _point = null;
    }

    private static string AsOf(long steps) => FormattableString.Invariant(
        $"The model's weights and the optimizer's state are whole, as they were after {steps} steps.");

    private RecoveryPoint Take()
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        Dictionary<string, NDarray> state = TrainerState.Capture(trainer);
        foreach (var (name, weight) in TrainerState.Weights(trainer))
        {
            state[name] = NDarray.Of(weight.Snapshot());
        }

        long steps = trainer.Position.Steps;
        return new(() => Restore(state, steps));
    }

    private string Restore(Dictionary<string, NDarray> state, long steps)
    {
        if (state.Values.Any(array => array.Device != Device.Cpu))
        {
            return "The parameters that lay on it are gone.";
        }

        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        AbandonMirrors();
        TrainerState.Restore(trainer, new(state, new Dictionary<string, string>()));
        return AsOf(steps);
    }

    /// <summary>Another trainer may have written some of the arrays last, and fetching those would end the restoring halfway.</summary>
    private void AbandonMirrors()
    {
        IEnumerable<Value> optimizerState = Optimizer.SlotsOf(trainer.Optimizers).SelectMany(slot => slot.State);
        foreach (Value array in TrainerState.Weights(trainer).Values.Concat(optimizerState))
        {
            if (array.Region.Mirror is { } mirror && mirror.Device == device)
            {
                mirror.Abandon();
            }
        }
    }
}
