using System.Numerics;
using System.Runtime.CompilerServices;
using System.Runtime.Intrinsics;
using System.Runtime.Intrinsics.X86;

namespace NDNet.Kernels;

/// <summary>
/// Interprets a run of cheap floating-point functions on an accumulator of up to sixteen vectors. A pass of
/// its own for each would spend its time on loads and stores; here one dispatch serves that many instructions of the processor, and
/// a slow division overlaps with the rest. Each element gets just the roundings that separate passes would give it.
/// Only functions of one instruction belong here: with longer ones the JIT no longer keeps the accumulator in registers.
/// </summary>
internal static unsafe class ArithmeticLoop<T>
    where T : unmanaged, INumber<T>
{
    /// <summary>A function of the accumulator a and an operand b, at both widths.</summary>
    private interface IFunction
    {
        static abstract Vector<T> Apply(Vector<T> a, Vector<T> b);

        static abstract Vector512<T> Apply(Vector512<T> a, Vector512<T> b);
    }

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

    [MethodImpl(Kernel.Hot)]
    public static void Run(ArithmeticProgram program, byte** operands, long count)
    {
        long done = 0;
        if (Avx512F.IsSupported)
        {
            done = RunWhole<Twice<Eight<Vector512<T>>>>(program, operands, done, count);
            done = RunWhole<Eight<Vector512<T>>>(program, operands, done, count);
        }
        else
        {
            done = RunWhole<Eight<Vector<T>>>(program, operands, done, count);
        }

        done = RunWhole<Four>(program, operands, done, count);
        if (done < count)
        {
            Run<One>(program, (T**)operands, done, count);
        }
    }

    /// <summary>Returns how far whole accumulators reach.</summary>
    [MethodImpl(Kernel.Inline)]
    private static long RunWhole<TAccumulator>(ArithmeticProgram program, byte** operands, long start, long end)
        where TAccumulator : struct, IAccumulator
    {
        end &= -TAccumulator.Count;
        if (start < end)
        {
            Run<TAccumulator>(program, (T**)operands, start, end);
        }

        return end;
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Run<TAccumulator>(ArithmeticProgram program, T** operands, long start, long end)
        where TAccumulator : struct, IAccumulator
    {
        TAccumulator a = default;
        Instruction[] instructions = program.Instructions;
        for (long at = start; at < end; at += TAccumulator.Count)
        {
            foreach (int operand in program.Prefetched)
            {
                TAccumulator.Prefetch((byte*)(operands[operand] + at + program.Ahead));
            }

            long n = end - at;
            foreach (Instruction step in instructions)
            {
                if (step.Load >= 0)
                {
                    if (step.LoadsScalar) { a.Apply<Second>(*operands[step.Load]); }
                    else { a.Apply<Second>(operands[step.Load] + at, n); }
                }

                // Tests of bits, which the compiler does not turn into a table: a jump through one costs as much as two functions.
                int code = 1 << (int)step.Code;
                T* b = operands[step.Operand];
                if (code < 1 << (int)Opcode.Add)
                {
                    if (Is(code, Opcode.Square)) { a.Apply<Square>(T.Zero); }
                    else if (Is(code, Opcode.Negate)) { a.Apply<Negate>(T.Zero); }
                    else if (Is(code, Opcode.Abs)) { a.Apply<Abs>(T.Zero); }
                    else { a.Apply<Sqrt>(T.Zero); }
                }
                else if (step.OperandIsScalar)
                {
                    if (Is(code, Opcode.Multiply)) { a.Apply<Multiply>(*b); }
                    else if (Is(code, Opcode.Add)) { a.Apply<Add>(*b); }
                    else if (Is(code, Opcode.Subtract)) { a.Apply<Subtract>(*b); }
                    else if (Is(code, Opcode.Divide)) { a.Apply<Divide>(*b); }
                    else if (Is(code, Opcode.SubtractFrom)) { a.Apply<SubtractFrom>(*b); }
                    else { a.Apply<DivideInto>(*b); }
                }
                else if (Is(code, Opcode.Multiply)) { a.Apply<Multiply>(b + at, n); }
                else if (Is(code, Opcode.Add)) { a.Apply<Add>(b + at, n); }
                else if (Is(code, Opcode.Subtract)) { a.Apply<Subtract>(b + at, n); }
                else if (Is(code, Opcode.Divide)) { a.Apply<Divide>(b + at, n); }
                else if (Is(code, Opcode.SubtractFrom)) { a.Apply<SubtractFrom>(b + at, n); }
                else { a.Apply<DivideInto>(b + at, n); }

                if (step.Store >= 0)
                {
                    a.Store(operands[step.Store] + at, n);
                }
            }
        }
    }

    [MethodImpl(Kernel.Inline)]
    private static bool Is(int bit, Opcode code) => (bit & (1 << (int)code)) != 0;

    private struct Second : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => b;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => b;
    }

    private struct Square : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => a * a;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => a * a;
    }

    private struct Negate : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => -a;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => -a;
    }

    private struct Abs : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => Vector.Abs(a);

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => Vector512.Abs(a);
    }

    private struct Sqrt : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => Vector.SquareRoot(a);

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => Vector512.Sqrt(a);
    }

    private struct Add : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => a + b;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => a + b;
    }

    private struct Multiply : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => a * b;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => a * b;
    }

    private struct Subtract : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => a - b;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => a - b;
    }

    private struct SubtractFrom : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => b - a;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => b - a;
    }

    private struct Divide : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => a / b;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => a / b;
    }

    private struct DivideInto : IFunction
    {
        public static Vector<T> Apply(Vector<T> a, Vector<T> b) => b / a;

        public static Vector512<T> Apply(Vector512<T> a, Vector512<T> b) => b / a;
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
