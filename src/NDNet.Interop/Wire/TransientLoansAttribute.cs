namespace NDNet.Interop;

/// <summary>Marks a member whose NumPy arguments serve one prediction or step, which gives them back as soon as it has run.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class TransientLoansAttribute : Attribute;
