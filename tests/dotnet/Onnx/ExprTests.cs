using NDNet.Onnx;

namespace NDNet.Tests.Onnx;

/// <summary>However a formula in lengths is simplified, it keeps the value that plain arithmetic gives.</summary>
public class ExprTests
{
    private static readonly Expr[] Lengths = new Tensor(new(), DType.Float32, [null, null, null]).Shape;

    private static long FloorDiv(long a, long b) => (long)Math.Floor((double)a / b);

    private static (Expr Formula, long Value) RandomFormula(Random random, long[] lengths, int depth)
    {
        if (depth == 0 || random.Next(5) == 0)
        {
            int axis = random.Next(5), constant = random.Next(-4, 9);
            return axis < 3 ? (Lengths[axis], lengths[axis]) : (constant, constant);
        }

        var (a, x) = RandomFormula(random, lengths, depth - 1);
        var (b, y) = RandomFormula(random, lengths, depth - 1);
        return random.Next(12) switch
        {
            0 => (a - b, x - y),
            1 => (a * b, x * y),
            2 or 3 when y != 0 => (Expr.FloorDiv(a, b), FloorDiv(x, y)),
            4 when y != 0 => (Expr.CeilDiv(a, b), -FloorDiv(-x, y)),
            5 when y != 0 => (Expr.Mod(a, b), x - (y * FloorDiv(x, y))),
            6 => (Expr.Min(a, b), Math.Min(x, y)),
            7 => (Expr.Max(a, b), Math.Max(x, y)),
            8 => (Expr.Select(Expr.Less(a, b), b, a + 1), x < y ? y : x + 1),
            9 => (Expr.Equal(a, b), x == y ? 1 : 0),
            _ => (a + b, x + y),
        };
    }

    [Fact]
    public void SimplifyingKeepsTheValueWithinItsBounds()
    {
        var random = new Random(0);
        for (int round = 0; round < 20_000; round++)
        {
            long[] lengths = [random.Next(3), random.Next(12), random.Next(100)];
            var (formula, value) = RandomFormula(random, lengths, depth: 3);

            Assert.Equal(value, formula.Evaluate(atom => lengths[((Atom.Length)atom).Axis]));
            Assert.InRange(value, formula.Least, formula.Greatest);
        }
    }

    [Fact]
    public void WhatExportersWriteCancels()
    {
        Expr batch = Lengths[0], past = Lengths[1], time = Lengths[2];

        Assert.Equal(time, past + time - past);
        Assert.Equal(32, Expr.FloorDiv(batch * (past + time) * 384, batch * (time + past) * 12));
        Assert.Equal(Expr.FloorDiv(time + 3, 4), Expr.CeilDiv(Expr.CeilDiv(time, 2), 2));
        Assert.Equal(time, Expr.Min(time, long.MaxValue));
        Assert.Equal(0, Expr.Equal(time, -1));
    }
}
