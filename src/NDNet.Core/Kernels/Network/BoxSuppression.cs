using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace NDNet.Kernels;

/// <summary>Greedy non-maximum suppression, for one class of one image at a time.</summary>
/// <param name="limit">The most boxes to keep.</param>
/// <param name="iouThreshold">A box goes if its intersection over union with a kept one is greater.</param>
/// <param name="scoreThreshold">Only boxes with a greater score count.</param>
/// <param name="isCentered">Whether a box is its centre and its size, and not two opposite corners.</param>
internal sealed unsafe class BoxSuppression<T>(long limit, T iouThreshold, T? scoreThreshold, bool isCentered)
    where T : unmanaged, IFloatingPointIeee754<T>
{
    /// <summary>The boxes that stay, the best first. Of equal scores the earlier wins, and NaN is the worst.</summary>
    [MethodImpl(Kernel.Hot)]
    public List<int> Select(T* boxes, T* scores, int count)
    {
        List<(T Score, int Box)> candidates = [];
        for (int box = 0; box < count; box++)
        {
            if (scoreThreshold is null || scores[box] > scoreThreshold.Value)
            {
                candidates.Add((scores[box], box));
            }
        }

        candidates.Sort((a, b) => b.Score.CompareTo(a.Score) is not 0 and var order ? order : a.Box - b.Box);
        List<int> kept = [];
        List<Box> corners = [];
        var watch = new LoopWatch();
        for (int i = 0; i < candidates.Count && kept.Count < limit; i++)
        {
            watch.Check();
            var box = new Box(boxes + 4L * candidates[i].Box, isCentered);
            if (!IsSuppressed(box, CollectionsMarshal.AsSpan(corners)))
            {
                kept.Add(candidates[i].Box);
                corners.Add(box);
            }
        }

        return kept;
    }

    [MethodImpl(Kernel.Hot)]
    private bool IsSuppressed(in Box box, ReadOnlySpan<Box> kept)
    {
        foreach (ref readonly Box other in kept)
        {
            T width = T.Min(box.Right, other.Right) - T.Max(box.Left, other.Left);
            T height = T.Min(box.Bottom, other.Bottom) - T.Max(box.Top, other.Top);
            if (width > T.Zero && height > T.Zero && width * height / (box.Area + other.Area - width * height) > iouThreshold)
            {
                return true;
            }
        }

        return false;
    }

    private readonly struct Box
    {
        public readonly T Left, Top, Right, Bottom, Area;

        public Box(T* numbers, bool isCentered)
        {
            T two = T.One + T.One;
            Left = isCentered ? numbers[0] - numbers[2] / two : T.Min(numbers[0], numbers[2]);
            Right = isCentered ? numbers[0] + numbers[2] / two : T.Max(numbers[0], numbers[2]);
            Top = isCentered ? numbers[1] - numbers[3] / two : T.Min(numbers[1], numbers[3]);
            Bottom = isCentered ? numbers[1] + numbers[3] / two : T.Max(numbers[1], numbers[3]);
            Area = (Right - Left) * (Bottom - Top);
        }
    }
}
