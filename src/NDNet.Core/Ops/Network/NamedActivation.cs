using System.Numerics;
using NDNet.Kernels;

namespace NDNet.Ops;

/// <summary>The elementwise activations by name, each with the defaults of its settings, for whatever takes such a name.</summary>
internal abstract class NamedActivation(Op op, Attributes defaults)
{
    public static readonly NamedActivation[] All =
    [
        new Typed<Functions.Sigmoid>(ActivationOps.Sigmoid),
        new Typed<Functions.Tanh>(TrigonometricOps.Tanh),
        new Typed<Functions.Relu>(ActivationOps.Relu),
        Of(ActivationOps.ClippedRelu),
        Of(ActivationOps.LeakyRelu),
        Of(ActivationOps.Elu),
        Of(ActivationOps.Selu),
        Of(ActivationOps.Gelu),
        Of(ActivationOps.GeluTanh),
        Of(ActivationOps.Silu),
        Of(ActivationOps.HardSigmoid),
        Of(ActivationOps.HardSwish),
        Of(ActivationOps.Softplus),
    ];

    public string Name => Op.Name;

    /// <summary>The op that applies it to an array, given <see cref="Defaults"/>.</summary>
    public Op Op { get; } = op;

    public Attributes Defaults { get; } = defaults;

    /// <summary>The two numbers that its function takes after the input.</summary>
    public abstract (double A, double B) Settings { get; }

    public static NamedActivation Find(string name) => Array.Find(All, activation => activation.Name == name) ?? throw Errors.Value(
        $"'{name}' is not an elementwise activation. The names are: {string.Join(", ", All.Select(activation => activation.Name))}.");

    public abstract ActivationFunction<T> For<T>()
        where T : unmanaged, INumber<T>;

    private static Typed<TFunction> Of<TFunction>(ActivationOp<TFunction> op)
        where TFunction : IActivation => new(op, op.With(op.A.Default, op.B.Default), op.A.Default, op.B.Default);

    private sealed class Typed<TFunction>(Op op, Attributes? defaults = null, double a = 0, double b = 0)
        : NamedActivation(op, defaults ?? Attributes.None)
        where TFunction : IActivation
    {
        public override (double A, double B) Settings => (a, b);

        public override ActivationFunction<T> For<T>() => ActivationFunction<T>.Of<TFunction>(a, b);
    }
}
