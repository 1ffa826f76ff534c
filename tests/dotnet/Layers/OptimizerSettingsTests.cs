using System.Reflection;
using System.Text.Json;
using NDNet.Layers;

namespace NDNet.Tests.Layers;

/// <summary>The texts by which a checkpoint tells whether an optimizer is the one that it was written with.</summary>
public class OptimizerSettingsTests
{
    private const string Common = "weight_decay=0; clip_value=none; clip_norm=none; maximize=False";
    private const string AdamsOwn = "betas=(0.9, 0.999); eps=1E-08; eps_uncorrected=False; amsgrad=False; decoupled_weight_decay=";

    public static TheoryData<Type> Records =>
        [.. typeof(OptimizerOptions).Assembly.GetTypes().Where(type => type.IsSubclassOf(typeof(OptimizerOptions)))];

    [Theory]
    [MemberData(nameof(Records))]
    public void EachOptionChangesItsOwnTextAndNoOther(Type record)
    {
        var defaults = (OptimizerOptions)Activator.CreateInstance(record)!;
        foreach (PropertyInfo option in record.GetProperties())
        {
            var changed = (OptimizerOptions)Activator.CreateInstance(record)!;
            option.SetValue(changed, Another(option.GetValue(defaults), option.PropertyType));
            string name = Assert.Single(changed.Describe().Except(defaults.Describe())).Name;
            Assert.Equal(JsonNamingPolicy.SnakeCaseLower.ConvertName(option.Name), name);
        }
    }

    [Theory]
    [InlineData(typeof(SGDOptions), $"{Common}; momentum=0; dampening=0; nesterov=False")]
    [InlineData(typeof(AdamOptions), $"{Common}; {AdamsOwn}False")]
    [InlineData(typeof(AdamWOptions), $"weight_decay=0.01; clip_value=none; clip_norm=none; maximize=False; {AdamsOwn}True")]
    [InlineData(typeof(AdamaxOptions), $"{Common}; betas=(0.9, 0.999); eps=1E-08")]
    [InlineData(typeof(AdagradOptions), $"{Common}; lr_decay=0; initial_accumulator_value=0; eps=1E-10")]
    [InlineData(typeof(AdadeltaOptions), $"{Common}; rho=0.9; eps=1E-06")]
    [InlineData(typeof(RMSpropOptions), $"{Common}; alpha=0.99; eps=1E-08; momentum=0; centered=False")]
    public void TheTextsAreThoseOfCheckpointFormat1(Type record, string expected)
    {
        var options = (OptimizerOptions)Activator.CreateInstance(record)!;
        Assert.Equal($"{expected}; schedule=none", string.Join("; ", options.Describe().Select(field => $"{field.Name}={field.Text}")));
    }

    private static object Another(object? value, Type type) => value switch
    {
        bool flag => !flag,
        ValueTuple<double, double> pair => (pair.Item1, pair.Item2 / 2),
        _ when type == typeof(Schedule) => Schedule.Exponential(0.5, Per.Step),
        _ => 0.125,
    };
}
