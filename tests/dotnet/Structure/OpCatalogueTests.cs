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

    [Fact]
    public void ItListsEveryStoredOpAndNoOther()
    {
        Op[] stored = [.. Definitions.Select(field => (Op)field.GetValue(null)!).Where(op => op.IsStored).Distinct()];
        Assert.Equal(stored.Select(op => op.Name).Order(), OpCatalogue.Stored.Keys.Order());
        Assert.All(stored, op => Assert.Same(op, OpCatalogue.Find(op.Name)));
    }
}
