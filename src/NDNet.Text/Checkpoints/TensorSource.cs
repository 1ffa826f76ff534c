using NDNet.Layers;

namespace NDNet.Text;

/// <summary>Where an architecture gets its parameters.</summary>
internal abstract class TensorSource
{
    /// <summary>Whether the tensors are named as those of a model with a head are.</summary>
    public abstract bool HasBasePrefix { get; }

    public abstract bool Has(string name);

    /// <summary>Hands a tensor over, once.</summary>
    public abstract StateArray Take(string name, Shape shape);

    /// <summary>Lets one tensor stand in for another that is missing.</summary>
    public virtual void Rename(string name, string missing)
    {
    }

    /// <summary>Drops the tensors at or under some paths, for which the model is known to have no use.</summary>
    public virtual void Discard(params string[] paths)
    {
    }

    /// <summary>What is left over may mean that config.json describes less than the checkpoint holds.</summary>
    public virtual void WarnOfUnused()
    {
    }
}

/// <summary>Zeros that take no memory, for layers that a copy then gives their parameters.</summary>
internal sealed class Placeholders(bool hasBasePrefix) : TensorSource
{
    public override bool HasBasePrefix => hasBasePrefix;

    public override bool Has(string name) => false;

    public override StateArray Take(string name, Shape shape) =>
        new(ND.Zeros([], DType.Float32).BroadcastTo(shape).Value.Bare(), isParameter: true);
}
