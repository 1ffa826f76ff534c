using System.Reflection;
using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Tests.Structure;

public class OpCatalogueTests
{
    private static readonly FieldInfo[] Definitions =
    [
        .. typeof(Op).Assembly.GetTypes().Where(type => !type.ContainsGenericParameters).SelectMany(type => type.GetFields(Uses.Declared))
            .Where(field => field.IsStatic && field.FieldType.IsAssignableTo(typeof(Op))),
    ];

    internal static IEnumerable<Op> Defined => Definitions.Select(definition => (Op)definition.GetValue(null)!);

    [Fact]
    public void ItListsEveryStoredOpAndNoOther()
    {
        Op[] stored = [.. Defined.Where(op => op.IsStored).Distinct()];
        Assert.Equal(stored.Select(op => op.Name).Order(), OpCatalogue.Stored.Keys.Order());
        Assert.All(stored, op => Assert.Same(op, OpCatalogue.Find(op.Name)));
    }
}
