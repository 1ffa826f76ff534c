using NDNet.Autograd;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet;

public static partial class ND
{
    /// <summary>Random arrays. After <see cref="Seed"/>, the same calls give the same numbers, on any number of threads.</summary>
    public static class Random
    {
        /// <summary>Uniform from low up to, but not including, high.</summary>
        public static NDarray Uniform(Shape shape, double low = 0, double high = 1, DType dtype = DType.Float64)
        {
            bool narrow = dtype == DType.Float32;
            Require(
                low <= high && Math.Max(high - low, Math.Max(-low, high)) <= (narrow ? float.MaxValue : double.MaxValue),
                $"uniform: the bounds must be finite and in order, got {low} and {high}.");

            // Rounding can carry a number out of the range, so it is held between the dtype's outermost numbers within it.
            double least = !narrow ? low : (float)low < low ? float.BitIncrement((float)low) : (float)low;
            double most = !narrow ? double.BitDecrement(high) : (float)high < high ? (float)high : float.BitDecrement((float)high);
            return Maximum(Minimum(Sample(RandomOps.RandomUniform, shape, dtype) * (high - low) + low, most), least);
        }

        /// <inheritdoc cref="Uniform(Shape, double, double, DType)"/>
        public static NDarray<T> Uniform<T>(Shape shape, double low = 0, double high = 1)
            where T : unmanaged => Uniform(shape, low, high, DTypes.Of<T>()).As<T>();

        /// <summary>Normal, with a mean and a standard deviation.</summary>
        public static NDarray Normal(Shape shape, double mean = 0, double std = 1, DType dtype = DType.Float64)
        {
            Require(std >= 0, $"normal: the standard deviation must not be negative, got {std}.");
            return Sample(RandomOps.RandomNormal, shape, dtype) * std + mean;
        }

        /// <inheritdoc cref="Normal(Shape, double, double, DType)"/>
        public static NDarray<T> Normal<T>(Shape shape, double mean = 0, double std = 1)
            where T : unmanaged => Normal(shape, mean, std, DTypes.Of<T>()).As<T>();

        /// <summary>Normal, with arrays of means and standard deviations, to which the gradient flows.</summary>
        /// <param name="shape">The result's, to which both arrays must broadcast. If null, the shape that they broadcast to.</param>
        /// <param name="mean">The means.</param>
        /// <param name="std">The standard deviations. Their signs are not checked inside a trace, which cannot read them.</param>
        /// <param name="dtype">By default, the float dtype that the two arrays promote to.</param>
        public static NDarray Normal(Shape? shape, NDarray mean, NDarray std, DType? dtype = null)
        {
            DType type = dtype ?? Promotion.Mean(Promotion.Common(mean, std));
            Shape joint = Axes.Broadcast(Promotion.Given(mean).Shape, Promotion.Given(std).Shape);
            Require(Axes.Broadcasts(joint, shape ?? joint), $"normal: parameters of shape {joint} do not fit shape {shape}.");
            Require(
                Recorder.Current is not null || std.Size == 0 || std.Min().Item() >= 0,
                $"normal: the standard deviation must not be negative, got {std.Min().Item()}.");
            return Sample(RandomOps.RandomNormal, shape ?? joint, type).Beside(mean).Beside(std) * std.AsType(type) + mean.AsType(type);
        }

        /// <summary>Whole numbers from low up to, but not including, high, each as likely as another.</summary>
        public static NDarray Integers(Shape shape, long low, long high, DType dtype = DType.Int64)
        {
            if (dtype.IsFloat())
            {
                throw Errors.Type($"integers: the dtype must be bool or an integer type, got {dtype.Name()}.");
            }

            Require(
                low >= high
                    || (dtype == DType.Bool ? low >= 0 && high <= 2 : ((Scalar)low).Fits(dtype) && ((Scalar)(high - 1)).Fits(dtype)),
                $"integers: {dtype.Name()} cannot hold the numbers from {low} to {high - 1}.");
            return NDarray.Apply(RandomOps.RandomIntegers, new(("shape", shape), ("low", low), ("high", high))).AsType(dtype);
        }

        /// <inheritdoc cref="Integers(Shape, long, long, DType)"/>
        public static NDarray<T> Integers<T>(Shape shape, long low, long high)
            where T : unmanaged => Integers(shape, low, high, DTypes.Of<T>()).As<T>();

        /// <summary>Bools, each true with a probability.</summary>
        /// <param name="shape">The shape.</param>
        /// <param name="p">
        /// A number from 0 to 1, or an array of them that broadcasts to the shape. A traced array's range is not checked.
        /// </param>
        public static NDarray<bool> Bernoulli(Shape shape, NDarray p)
        {
            Require(Axes.Broadcasts(Promotion.Given(p).Shape, shape), $"bernoulli: p of shape {p.Shape} does not fit shape {shape}.");
            Require(IsProbability(p), $"bernoulli: a probability must be from 0 to 1.");
            return Less(Sample(RandomOps.RandomUniform, shape, DType.Float64).Beside(p), p);
        }

        /// <summary>Class numbers, each drawn with the probabilities softmax(logits).</summary>
        /// <param name="logits">
        /// Log-probabilities, up to a constant; −∞ rules a class out. NaN, +∞ and a row of only −∞ are errors. A trace cannot read
        /// them, and gives such a row the number of classes, which no embedding or index accepts.
        /// </param>
        /// <param name="shape">The result's, to which the other axes of the logits broadcast. By default it has just those.</param>
        /// <param name="axis">The axis of the classes.</param>
        public static NDarray<long> Categorical(NDarray logits, Shape? shape = null, int axis = -1) => Named("categorical", () =>
        {
            NDarray rows = logits.Detach().MoveAxis(axis, -1).AsType(DType.Float64);
            Shape batch = rows.Shape[..^1];
            Require(rows.Shape[^1] > 0, $"there must be at least one class, got logits of shape {logits.Shape}.");
            Require(Axes.Broadcasts(batch, shape ?? batch), $"logits of shape {logits.Shape} do not fit shape {shape}.");

            // A draw takes the first class whose running total is above it. The last is exactly 1, which no draw reaches.
            NDarray totals = Exp(rows - rows.Max(-1, keepDims: true)).CumulativeSum(-1), whole = totals.At(Subscript.Ellipsis, ^1..);
            Require(
                Recorder.Current is not null || !IsNaN(whole).Any().Item(),
                $"the logits must not hold NaN or +inf, and each row needs one above -inf.");
            NDarray bounds = Where(IsNaN(whole), 0, totals / whole);
            NDarray draws = Sample(RandomOps.RandomUniform, shape ?? batch, DType.Float64).Beside(logits);
            return shape is null ? LessEqual(bounds, draws.ExpandDims(-1)).CountNonzero(-1) : SearchEachRow(bounds, draws);
        });

        /// <summary>
        /// How many of its row's rising bounds each draw has reached, without comparing it to them all. As integers of 32 bits under
        /// the row's number, the bounds of all rows make one sorted vector.
        /// </summary>
        private static NDarray<long> SearchEachRow(NDarray bounds, NDarray draws)
        {
            const long Scale = 1L << 32;
            Shape batch = bounds.Shape[..^1];
            NDarray row = Arange(batch.Size).Beside(bounds).Reshape(batch);
            NDarray sorted = (row * Scale).ExpandDims(-1) + (bounds * Scale).AsType(DType.Int64);
            NDarray places = sorted.Flatten().SearchSorted(row * Scale + (draws * Scale).AsType(DType.Int64), SearchSide.Right);
            return (places - row * bounds.Shape[^1]).As<long>();
        }

        /// <summary>The numbers below a count, in random order.</summary>
        public static NDarray<long> Permutation(int count) => NDarray.Apply(RandomOps.RandomPermutation, new(("count", count))).As<long>();

        /// <summary>A copy of an array, shuffled along one axis.</summary>
        public static TArray Permutation<TArray>(TArray x, int axis = 0)
            where TArray : NDarray => x.Take(Permutation(Promotion.Given(x).Shape[Axes.Resolve(axis, x.Rank)]), axis);

        private static NDarray Sample(Op op, Shape shape, DType dtype) => NDarray.Apply(op, new(("shape", shape), ("dtype", dtype)));
    }
}
