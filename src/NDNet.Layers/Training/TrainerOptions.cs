namespace NDNet.Layers;

/// <summary>The settings of a <see cref="Trainer"/>.</summary>
public sealed record TrainerOptions
{
    /// <summary>
    /// Seeds dropout and shuffling. By default the trainer draws a seed, which <see cref="ND.Seed"/> makes repeatable.
    /// </summary>
    public long? Seed { get; init; }

    /// <summary>
    /// Where the steps run. The weights and the optimizers' state stay there from step to step, and come back whenever they are read.
    /// </summary>
    public Device Device { get; init; } = Device.Cpu;

    /// <summary>Overrides <see cref="ND.Threads"/> for this trainer.</summary>
    public int? Threads { get; init; }

    /// <summary>
    /// Is told, once, if the model cannot be traced and so trains more slowly. By default that goes to <see cref="Warnings.Issued"/>.
    /// </summary>
    public Action<string>? OnWarning { get; init; }

    /// <summary>
    /// Joins the trainers of several processes, which then share each batch of arrays between them. Every rank starts from
    /// rank 0's weights, and must make the same calls.
    /// </summary>
    public ICommunicator? Communicator { get; init; }
}
