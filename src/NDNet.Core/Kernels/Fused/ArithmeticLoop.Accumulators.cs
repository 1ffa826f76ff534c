using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;

namespace NDNet.Kernels;

/// <content>The accumulator, at each of its sizes. The JIT keeps the fields of these structs in registers.</content>
internal static unsafe partial class ArithmeticLoop<T>
{
    private interface IAccumulator
    {
        /// <summary>The elements that it holds.</summary>
        static abstract int Count { get; }

        /// <summary>Asks for as many elements as it holds.</summary>
        static virtual void Prefetch(byte* address) => Lanes.Prefetch(address);

        /// <summary>With an operand of which so many elements are left.</summary>
        void Apply<TFunction>(T* b, long count)
            where TFunction : IFunction;

        void Apply<TFunction>(T b)
            where TFunction : IFunction;

        void Store(T* to, long count);
    }

    private struct Eight<TVector> : IAccumulator
        where TVector : unmanaged
    {
        private TVector _0, _1, _2, _3, _4, _5, _6, _7;

        public static int Count => 8 * sizeof(TVector) / sizeof(T);

        [MethodImpl(Kernel.Inline)]
        public static void Prefetch(byte* address)
        {
            Lanes.Prefetch(address);
            Lanes.Prefetch(address + 64);
            Lanes.Prefetch(address + 128);
            Lanes.Prefetch(address + 192);
            if (sizeof(TVector) == 64)
            {
                Lanes.Prefetch(address + 256);
                Lanes.Prefetch(address + 320);
                Lanes.Prefetch(address + 384);
                Lanes.Prefetch(address + 448);
            }
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* b, long count)
            where TFunction : IFunction
        {
            _0 = Of<TFunction>(_0, ((TVector*)b)[0]);
            _1 = Of<TFunction>(_1, ((TVector*)b)[1]);
            _2 = Of<TFunction>(_2, ((TVector*)b)[2]);
            _3 = Of<TFunction>(_3, ((TVector*)b)[3]);
            _4 = Of<TFunction>(_4, ((TVector*)b)[4]);
            _5 = Of<TFunction>(_5, ((TVector*)b)[5]);
            _6 = Of<TFunction>(_6, ((TVector*)b)[6]);
            _7 = Of<TFunction>(_7, ((TVector*)b)[7]);
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T b)
            where TFunction : IFunction
        {
            TVector all = typeof(TVector) == typeof(Vector<T>) ? (TVector)(object)new Vector<T>(b) : (TVector)(object)Vector512.Create(b);
            _0 = Of<TFunction>(_0, all);
            _1 = Of<TFunction>(_1, all);
            _2 = Of<TFunction>(_2, all);
            _3 = Of<TFunction>(_3, all);
            _4 = Of<TFunction>(_4, all);
            _5 = Of<TFunction>(_5, all);
            _6 = Of<TFunction>(_6, all);
            _7 = Of<TFunction>(_7, all);
        }

        [MethodImpl(Kernel.Inline)]
        public readonly void Store(T* to, long count)
        {
            ((TVector*)to)[0] = _0;
            ((TVector*)to)[1] = _1;
            ((TVector*)to)[2] = _2;
            ((TVector*)to)[3] = _3;
            ((TVector*)to)[4] = _4;
            ((TVector*)to)[5] = _5;
            ((TVector*)to)[6] = _6;
            ((TVector*)to)[7] = _7;
        }

        [MethodImpl(Kernel.Inline)]
        private static TVector Of<TFunction>(TVector a, TVector b)
            where TFunction : IFunction => typeof(TVector) == typeof(Vector<T>)
            ? (TVector)(object)TFunction.Apply((Vector<T>)(object)a, (Vector<T>)(object)b)
            : (TVector)(object)TFunction.Apply((Vector512<T>)(object)a, (Vector512<T>)(object)b);
    }

    private struct Twice<THalf>(THalf low, THalf high) : IAccumulator
        where THalf : struct, IAccumulator
    {
        private THalf _low = low, _high = high;

        public static int Count => 2 * THalf.Count;

        [MethodImpl(Kernel.Inline)]
        public static void Prefetch(byte* address)
        {
            THalf.Prefetch(address);
            THalf.Prefetch(address + THalf.Count * sizeof(T));
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* b, long count)
            where TFunction : IFunction
        {
            _low.Apply<TFunction>(b, count);
            _high.Apply<TFunction>(b + THalf.Count, count);
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T b)
            where TFunction : IFunction
        {
            _low.Apply<TFunction>(b);
            _high.Apply<TFunction>(b);
        }

        [MethodImpl(Kernel.Inline)]
        public void Store(T* to, long count)
        {
            _low.Store(to, count);
            _high.Store(to + THalf.Count, count);
        }
    }

    private struct Four : IAccumulator
    {
        private Vector<T> _0, _1, _2, _3;

        public static int Count => 4 * Vector<T>.Count;

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* b, long count)
            where TFunction : IFunction
        {
            _0 = TFunction.Apply(_0, ((Vector<T>*)b)[0]);
            _1 = TFunction.Apply(_1, ((Vector<T>*)b)[1]);
            _2 = TFunction.Apply(_2, ((Vector<T>*)b)[2]);
            _3 = TFunction.Apply(_3, ((Vector<T>*)b)[3]);
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T b)
            where TFunction : IFunction
        {
            var all = new Vector<T>(b);
            _0 = TFunction.Apply(_0, all);
            _1 = TFunction.Apply(_1, all);
            _2 = TFunction.Apply(_2, all);
            _3 = TFunction.Apply(_3, all);
        }

        [MethodImpl(Kernel.Inline)]
        public readonly void Store(T* to, long count)
        {
            ((Vector<T>*)to)[0] = _0;
            ((Vector<T>*)to)[1] = _1;
            ((Vector<T>*)to)[2] = _2;
            ((Vector<T>*)to)[3] = _3;
        }
    }

    /// <summary>For the end of a row, whose last vector may be partial.</summary>
    private struct One : IAccumulator
    {
        private Vector<T> _lanes;

        public static int Count => Vector<T>.Count;

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* b, long count)
            where TFunction : IFunction => _lanes = TFunction.Apply(_lanes, Lanes.Load(b, count));

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T b)
            where TFunction : IFunction => _lanes = TFunction.Apply(_lanes, new Vector<T>(b));

        [MethodImpl(Kernel.Inline)]
        public readonly void Store(T* to, long count) => Lanes.Store(to, count, _lanes);
    }
}
