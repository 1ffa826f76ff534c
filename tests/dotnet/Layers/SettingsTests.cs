using System.Reflection;
using NDNet.Layers;

namespace NDNet.Tests;

/// <summary>The options of layers and optimizers as C# sees them. The Python tests try the effect of each one.</summary>
public sealed class SettingsTests
{
    [Fact]
    public void EveryOptionOfEveryConstructorCanBeRead()
    {
        // These are members or data, or are read through another property.
        string[] others =
        [
            "layers", "layer", "encoder", "decoder", "encoderLayer", "decoderLayer", "norm", "parameters", "groups", "table",
            "scaleFactor", "mode",
        ];
        IEnumerable<string> missing =
            from type in typeof(Layer).Assembly.GetExportedTypes()
            where type.IsSubclassOf(typeof(Layer)) || type.IsSubclassOf(typeof(Optimizer))
            from parameter in type.GetConstructors().SelectMany(constructor => constructor.GetParameters())
            where !others.Contains(parameter.Name)
            where !Has(type, parameter.Name!)
            from name in parameter.Name == "options" ? parameter.ParameterType.GetProperties().Select(each => each.Name) : [parameter.Name!]
            where !Has(type, name)
            select $"{type.Name}.{name}";
        Assert.Empty(missing);

        static bool Has(Type type, string name) =>
            type.GetProperty(name, BindingFlags.Public | BindingFlags.Instance | BindingFlags.IgnoreCase) is not null;
    }

    [Fact]
    public void APredictorKeepsItsSettingsAndALaterOneHasTheNew()
    {
        var layer = new LeakyReLU(0.5);
        var before = new Predictor(layer);
        layer.NegativeSlope = 2;
        NDarray x = ND.Full([1], -1.0);
        Assert.Equal(-0.5, before.Run(x).Item());
        Assert.Equal(-2, new Predictor(layer).Run(x).Item());
    }

    [Fact]
    public void AWarmTrainerFollowsItsOptimizer()
    {
        var model = new Dense(1, 1, bias: false);
        Init.Constant(model.Weight, 1);
        var optimizer = new SGD(model.Parameters(), 0.25);
        var trainer = new Trainer(model, Losses.MseLoss, optimizer);
        NDarray x = ND.Ones([1, 1]), y = ND.Zeros([1, 1]);
        trainer.Step(x, y);
        Assert.Equal(0.5, model.Weight.Item());
        optimizer.Options = optimizer.Options with { Maximize = true, WeightDecay = 1 };
        trainer.Step(x, y);
        Assert.Equal(0.625, model.Weight.Item());
    }

    [Fact]
    public void WhatTheWeightsDependOnCannotChange()
    {
        var conv = new Conv2D(2, 2, 3);
        var error = Assert.Throws<ArgumentException>(() => conv.Options = conv.Options with { Stride = 2, Groups = 2 });
        Assert.StartsWith("Conv2D: groups cannot change", error.Message, StringComparison.Ordinal);
        Assert.Equal(new(), conv.Options);
    }
}
