using NDNet.Kernels;

namespace NDNet.Ops;

/// <summary>
/// The gradient of <see cref="AttentionBackwardOp"/>, in plain ops, which have derivatives of every order. It holds whole score
/// matrices. Each array has the axes (…, key heads, group, rows, columns), so that grouped heads are a broadcast.
/// </summary>
/// <remarks>
/// With weights P, dropout's factors D and the result's gradient G, the backward op computes
/// dP = G·Vᵀ∘D, dS = P∘(dP − Σ P∘dP), dQ = scale·dS·K, dK = scale·dSᵀ·Q, dV = (P∘D)ᵀ·G and dMask = dS.
/// All of it is made here from Q, K, V and the mask, so the saved result and statistics need no gradient.
/// </remarks>
internal sealed class ComposedAttention(Backward b)
{
    private readonly AttentionUse _use = new(b.Inputs, b.Attributes);

    public void GiveGradients()
    {
        if (_use.IsEmpty)
        {
            return;
        }

        Term q = ByQueryHead(b.X), k = ByKeyHead(b.Input(1)), v = ByKeyHead(b.Input(2)), g = ByQueryHead(b.Input(_use.InputCount));
        Term weights = Weights(q, k);
        Term? factors = Factors();
        Term weightSlopes = Drop(g.MatMul(v.Transposed()));
        Term centred = weightSlopes - Mean(weightSlopes), scoreSlopes = weights * centred;

        // What is given for each of the op's results, and what that makes of the gradients of dS, G·Vᵀ, P and the scores.
        Term ofDq = ByQueryHead(Given(0, _use.Heads, _use.Queries, _use.Features));
        Term ofDk = ByKeyHead(Given(1, _use.KeyHeads, _use.Keys, _use.Features));
        Term ofDv = ByKeyHead(Given(2, _use.KeyHeads, _use.Keys, _use.ValueFeatures));
        Term ofDs = (ofDq.MatMul(k.Transposed()) + q.MatMul(ofDk.Transposed())) * _use.Scale;
        if (b.Attributes.Flag("mask_gradient") && b.GradOf(3) is { } ofDmask)
        {
            ofDs += ByQueryHead(ofDmask);
        }

        Term mean = Mean(ofDs), ofProduct = Drop(weights * (ofDs - mean));
        Term ofWeights = ofDs * centred - mean * weightSlopes + Drop(g.MatMul(ofDv.Transposed()));
        Term ofScores = weights * (ofWeights - Mean(ofWeights));

        b.Give(0, () => Ungroup((ofScores.MatMul(k) + scoreSlopes.MatMul(ofDk)) * _use.Scale));
        b.Give(1, () => SumGroups((ofScores.Transposed().MatMul(q) + scoreSlopes.Transposed().MatMul(ofDq)) * _use.Scale));
        b.Give(2, () => SumGroups(ofProduct.Transposed().MatMul(g)));
        b.Give(_use.InputCount, () => Ungroup(ofProduct.MatMul(v) + Drop(weights).MatMul(ofDv)));
        if (_use.MaskKind == MaskKind.Additive)
        {
            b.Give(3, () => Ungroup(ofScores));
        }

        Term Drop(Term x) => factors is null ? x : x * factors;

        Term Mean(Term x) => (weights * x).Sum([-1], keepDims: true);
    }

    private static Term Choose(Term condition, Term kept, double otherwise) =>
        condition.Apply(ConversionOps.Where, kept, kept.Constant(otherwise));

    private Term Weights(Term q, Term k)
    {
        Term scores = q.MatMul(k.Transposed()) * _use.Scale, keys = Count([_use.Keys]);
        if (_use.MaskInput is { } input)
        {
            Term mask = ByQueryHead(b.Input(input).BroadcastTo(_use.ScoresShape));
            scores = _use.MaskKind == MaskKind.Additive ? scores + mask : Choose(mask, scores, double.NegativeInfinity);
        }

        if (_use.KeyLengthsInput is { } lengths)
        {
            scores = Choose(keys.Apply(ComparisonOps.Less, PerRow(lengths)), scores, double.NegativeInfinity);
        }

        if (_use.IsCausal)
        {
            Term ahead = keys - Count([_use.Queries, 1]);
            Term offset = _use.QueryOffsetsInput is { } offsets ? PerRow(offsets) : keys.Constant(0);
            scores = Choose(ahead.Apply(ComparisonOps.LessEqual, offset), scores, double.NegativeInfinity);
        }

        Term isSeen = scores.Apply(ComparisonOps.NotEqual, scores.Constant(double.NegativeInfinity));
        Term seesAny = isSeen.Apply(ReductionOps.Any, new Attributes(("axes", new[] { -1 }), ("keepdims", true)));
        return scores.Where(seesAny).Apply(ActivationOps.Softmax, new Attributes(("axis", -1))).Where(seesAny);
    }

    private Term? Factors() => _use.Dropout is null ? null : ByQueryHead(b.Input(_use.InputCount + 3).Apply(
        AttentionOps.DropoutFactors, new Attributes(("shape", _use.ScoresShape), ("dtype", _use.DType), ("p", b.Attributes.Real("p")))));

    private Term Given(int result, int heads, int rows, int columns) =>
        b.GradOf(result) ?? b.X.Constant(0).BroadcastTo(_use.SpecOf(heads, rows, columns).Shape);

    private Term Count(Shape shape) =>
        b.X.Constant(0).AsType(DType.Int64).Beside(b.X).Apply(CountingOps.Count, new Attributes(("shape", shape)));

    private Term PerRow(int input) => b.Input(input).Reshape([.. b.Inputs[input].Shape, 1, 1, 1, 1]);

    private Term ByQueryHead(Term x) => Group(x, _use.Heads);

    private Term ByKeyHead(Term x) => Group(x, _use.KeyHeads);

    private Term Group(Term x, int heads) => x
        .BroadcastTo([.. _use.BatchShape, heads, .. x.Shape[^2..]])
        .Reshape([.. _use.BatchShape, _use.KeyHeads, heads / _use.KeyHeads, .. x.Shape[^2..]]);

    private Term Ungroup(Term x) => x.Reshape(_use.SpecOf(_use.Heads, x.Shape[^2], x.Shape[^1]).Shape);

    private Term SumGroups(Term x) => x.Sum([x.Rank - 3]).Reshape(_use.SpecOf(_use.KeyHeads, x.Shape[^2], x.Shape[^1]).Shape);
}
