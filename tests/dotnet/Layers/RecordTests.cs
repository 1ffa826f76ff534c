using System.Reflection;
using NDNet.Layers;

namespace NDNet.Tests;

/// <summary>The compiler writes these members, and tools/Strip writes them again for the packages.</summary>
public sealed class RecordTests
{
    private static readonly Type[] Options =
    [
        .. typeof(ND).Assembly.GetExportedTypes().Concat(typeof(Layer).Assembly.GetExportedTypes())
            .Where(type => type.GetMethod("<Clone>$") is not null && type.GetConstructor([]) is not null),
    ];

    [Fact]
    public void ARecordPrintsEachProperty()
    {
        Assert.Equal("GeneratedToken { Row = 1, Id = 7 }", new GeneratedToken(1, 7).ToString());
        Assert.NotEmpty(Options);
        foreach (Type type in Options)
        {
            object options = Activator.CreateInstance(type)!;
            string[] expected = [.. type.GetProperties().Select(property => $"{property.Name} = {property.GetValue(options)}")];
            string text = options.ToString()!;
            Assert.StartsWith($"{type.Name} {{ ", text);
            Assert.All(expected, part => Assert.Contains(part, text));
            Assert.Equal($"{type.Name} {{ {string.Join(", ", expected)} }}".Length, text.Length);
        }
    }

    [Fact]
    public void EachFlagAndNumberCountsForEquality()
    {
        foreach (Type type in Options)
        {
            foreach (PropertyInfo property in type.GetProperties().Where(each => each.CanWrite && each.PropertyType.IsPrimitive))
            {
                object first = Activator.CreateInstance(type)!, second = Activator.CreateInstance(type)!;
                Assert.Equal(first, second);
                Assert.Equal(first.GetHashCode(), second.GetHashCode());

                double value = Convert.ToDouble(property.GetValue(first), null);
                property.SetValue(second, Convert.ChangeType(value == 1 ? 0 : 1, property.PropertyType, null));
                Assert.NotEqual(first, second);
                Assert.NotEqual(first.GetHashCode(), second.GetHashCode());
            }
        }
    }
}
