using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Graphs;

/// <summary>
/// Works out the memory order in which each value would save its readers a copy. A reshape and an output want row-major order,
/// and the wish passes backwards through transposes and elementwise ops to an op with a free choice, such as a product. So
/// attention's heads are written where merging them will look for them.
/// </summary>
internal static class WantedOrders
{
    /// <summary>For each value its axes, outermost first; null for row-major order, and where nothing is wanted.</summary>
    public static int[]?[] Of(Graph graph)
    {
        var orders = new int[]?[graph.Specs.Count];
        bool[] isWanted = new bool[graph.Specs.Count];
        foreach (int id in graph.Outputs)
        {
            isWanted[id] = true;
        }

        // Of several readers the first one has its way, since it is visited last.
        for (int i = graph.Nodes.Count - 1; i >= 0; i--)
        {
            Node node = graph.Nodes[i];
            if (node.Op is ViewOp { MayCopy: true } or MaterializeOp)
            {
                Want(node.Inputs[0], null);
            }
            else if (node.Outputs is [var result, ..] && isWanted[result])
            {
                PassBack(node, graph.Specs[result].Shape, orders[result]);
            }
        }

        return orders;

        void PassBack(Node node, Shape shape, int[]? order)
        {
            if (node.Op == ViewOps.PermuteDims)
            {
                int[] axes = Axes.Resolve(node.Attributes.List("axes"), shape.Count);
                Want(node.Inputs[0], order is null ? axes : Array.ConvertAll(order, axis => axes[axis]));
            }
            else if (node.Op.IsPointwise || node.Op is AliasOp)
            {
                foreach (int input in node.Inputs)
                {
                    if (graph.Specs[input].Shape == shape)
                    {
                        Want(input, order);
                    }
                }
            }
        }

        void Want(int id, int[]? order)
        {
            isWanted[id] = true;
            orders[id] = order;
        }
    }
}
