using NDNet.Ops;

namespace NDNet.Autograd;

/// <summary>Lets some arrays stand for others in the ops that code applies. The ops' own gradient rules bypass it.</summary>
internal interface IOpInterceptor
{
    /// <summary>The results to use in place of the op's own; null if the op is to be applied as it is.</summary>
    Value[]? Apply(Op op, Attributes attributes, Value[] inputs);

    /// <summary>What an array stands for, which for most is itself.</summary>
    Value Read(Value value);
}
