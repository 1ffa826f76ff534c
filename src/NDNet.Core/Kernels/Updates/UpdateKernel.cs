using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>The numbers that one optimizer step runs with. Each rule says what it reads from A to D.</summary>
internal struct UpdateSettings
{
    /// <summary>How many float64 they are.</summary>
    public const int Count = 10;

    /// <summary>The scaled gradient g becomes clamp(g, ±Clip) + Decay·p, and the parameter p becomes p·Shrink.</summary>
    public double Clip, Decay, Shrink;

    public double Rate, Eps, A, B, C, D;

    /// <summary>1 if the parameter has no gradient in this step, so that it and its state stay as they are; else 0.</summary>
    public double Skip;
}

/// <summary>The rule's part of <see cref="UpdateSettings"/>, in every lane.</summary>
[method: MethodImpl(Kernel.Inline)]
internal readonly struct UpdateLanes<T>(in UpdateSettings settings)
{
    public readonly Vector<T> Rate = Lanes.Of<T>(settings.Rate);

    /// <summary>At least what a flushed square could have added to a denominator, so that flushing never blows a step up.</summary>
    public readonly Vector<T> Eps = Lanes.Of<T>(Math.Max(settings.Eps, UpdateRules.LeastRoot<T>()));
    public readonly Vector<T> A = Lanes.Of<T>(settings.A), RestOfA = Lanes.Of<T>(1 - settings.A);
    public readonly Vector<T> B = Lanes.Of<T>(settings.B), RestOfB = Lanes.Of<T>(1 - settings.B);
    public readonly Vector<T> C = Lanes.Of<T>(settings.C), D = Lanes.Of<T>(settings.D);
}

/// <summary>An optimizer's formula: it advances up to three state values, and returns what to subtract from the parameter.</summary>
internal interface IUpdateRule
{
    static abstract Vector<T> Step<T>(
        in UpdateLanes<T> s, Vector<T> g, ref Vector<T> first, ref Vector<T> second, ref Vector<T> third);
}

/// <summary>
/// One fused pass over a contiguous parameter. Operands: the parameter, its state arrays, its gradient, the float64 that scales
/// the gradient, the settings.
/// </summary>
internal sealed unsafe class UpdateKernel<T, TRule>(long count, int states) : Kernel
    where T : unmanaged
    where TRule : IUpdateRule
{
    private const int Unit = 64;

    public override int? Outputs => 1 + states;

    public override int Parts(int threads) => PartsFor(4 * count, CeilDiv(count, Unit), threads);

    [MethodImpl(Hot)]
    public override void Run(byte** operands, int part, int parts)
    {
        var settings = (UpdateSettings*)operands[states + 3];
        if (settings->Skip != 0)
        {
            return;
        }

        var (first, last) = Share(CeilDiv(count, Unit), part, parts);
        long start = first * Unit, end = Math.Min(last * Unit, count);
        double scale = *(double*)operands[states + 2];
        Lanes.Each<T, Body>(end - start, new(*settings, scale, (T**)operands, start, states));
    }

    [method: MethodImpl(Inline)]
    private readonly struct Body(in UpdateSettings settings, double scale, T** arrays, long start, int states) : IVectorBody
    {
        private readonly UpdateLanes<T> _lanes = new(settings);
        private readonly Vector<T> _scale = Lanes.Of<T>(scale), _clip = Lanes.Of<T>(settings.Clip);
        private readonly Vector<T> _decay = Lanes.Of<T>(settings.Decay), _shrink = Lanes.Of<T>(settings.Shrink);
        private readonly bool _adjusts = scale != 1 || double.IsFinite(settings.Clip) || settings.Decay != 0;
        private readonly T* _p = arrays[0] + start, _gradient = arrays[states + 1] + start;
        private readonly T* _firsts = states > 0 ? arrays[1] + start : null, _seconds = states > 1 ? arrays[2] + start : null;
        private readonly T* _thirds = states > 2 ? arrays[3] + start : null;

        [MethodImpl(Inline)]
        public void Step(long i, long n)
        {
            Vector<T> value = Lanes.Load(_p + i, n), g = Lanes.Load(_gradient + i, n);
            if (_adjusts)
            {
                g = Lanes.MultiplyAdd(_decay, value, Vector.Max(Vector.Min(g * _scale, _clip), -_clip));
            }

            Vector<T> first = default, second = default, third = default;
            if (_firsts is not null) { first = Lanes.Load(_firsts + i, n); }
            if (_seconds is not null) { second = Lanes.Load(_seconds + i, n); }
            if (_thirds is not null) { third = Lanes.Load(_thirds + i, n); }
            Lanes.Store(_p + i, n, value * _shrink - TRule.Step(_lanes, g, ref first, ref second, ref third));
            if (_firsts is not null) { Lanes.Store(_firsts + i, n, first); }
            if (_seconds is not null) { Lanes.Store(_seconds + i, n, second); }
            if (_thirds is not null) { Lanes.Store(_thirds + i, n, third); }
        }
    }
}
