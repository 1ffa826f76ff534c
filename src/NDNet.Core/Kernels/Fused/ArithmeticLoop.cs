using System.Numerics;
using System.Runtime.CompilerServices;

namespace NDNet.Kernels;

/// <summary>
/// What an <see cref="ArithmeticLoop{T}"/> can do to its accumulator. Each code that reads an operand is followed by its twin
/// for an operand of one element.
/// </summary>
internal enum Opcode
{
    None,
    Store,
    Square,
    Negate,
    Abs,
    Sqrt,
    Load,
    LoadScalar,
    Add,
    AddScalar,
    Multiply,
    MultiplyScalar,
    Subtract,
    SubtractScalar,
    SubtractFrom,
    SubtractFromScalar,
    Divide,
    DivideScalar,
    DivideInto,
    DivideIntoScalar,
}

/// <summary>One thing to do, and the operand that it reads or stores to, if any.</summary>
internal readonly record struct Instruction(Opcode Code, int Operand = 0);

/// <summary>
/// Interprets a run of cheap floating-point functions on an accumulator of eight vectors, which stays in registers. A pass of
/// its own for each would spend its time on loads and stores; here one dispatch serves eight instructions of the processor, and
/// a slow division overlaps with the rest. Each element gets just the roundings that separate passes would give it.
/// </summary>
internal static unsafe class ArithmeticLoop<T>
    where T : unmanaged, INumber<T>
{
    private const int Vectors = 8;

    private interface IAccumulator
    {
        static abstract int Count { get; }

        void Apply<TFunction>()
            where TFunction : IUnary;

        void Apply<TFunction>(T* x, long count)
            where TFunction : IBinary;

        void Apply<TFunction>(Vector<T> x)
            where TFunction : IBinary;

        void Store(T* to, long count);
    }

    [MethodImpl(Kernel.Hot)]
    public static void Run(Instruction[] program, byte** operands, long count)
    {
        long whole = count & -Wide.Count;
        if (whole > 0)
        {
            Run<Wide>(program, (T**)operands, 0, whole);
        }

        if (whole < count)
        {
            Run<Narrow>(program, (T**)operands, whole, count);
        }
    }

    [MethodImpl(Kernel.Hot | MethodImplOptions.NoInlining)]
    private static void Run<TAccumulator>(Instruction[] program, T** operands, long start, long end)
        where TAccumulator : struct, IAccumulator
    {
        TAccumulator a = default;
        for (long at = start; at < end; at += TAccumulator.Count)
        {
            long n = end - at;
            foreach (Instruction instruction in program)
            {
                T* x = operands[instruction.Operand];
                switch (instruction.Code)
                {
                    case Opcode.Store: a.Store(x + at, n); break;
                    case Opcode.Square: a.Apply<Functions.Square>(); break;
                    case Opcode.Negate: a.Apply<Functions.Negative>(); break;
                    case Opcode.Abs: a.Apply<Functions.Abs>(); break;
                    case Opcode.Sqrt: a.Apply<Functions.Sqrt>(); break;
                    case Opcode.Load: a.Apply<Second>(x + at, n); break;
                    case Opcode.LoadScalar: a.Apply<Second>(new(*x)); break;
                    case Opcode.Add: a.Apply<Functions.Add>(x + at, n); break;
                    case Opcode.AddScalar: a.Apply<Functions.Add>(new(*x)); break;
                    case Opcode.Multiply: a.Apply<Functions.Multiply>(x + at, n); break;
                    case Opcode.MultiplyScalar: a.Apply<Functions.Multiply>(new(*x)); break;
                    case Opcode.Subtract: a.Apply<Functions.Subtract>(x + at, n); break;
                    case Opcode.SubtractScalar: a.Apply<Functions.Subtract>(new(*x)); break;
                    case Opcode.SubtractFrom: a.Apply<Swapped<Functions.Subtract>>(x + at, n); break;
                    case Opcode.SubtractFromScalar: a.Apply<Swapped<Functions.Subtract>>(new(*x)); break;
                    case Opcode.Divide: a.Apply<Functions.Divide>(x + at, n); break;
                    case Opcode.DivideScalar: a.Apply<Functions.Divide>(new(*x)); break;
                    case Opcode.DivideInto: a.Apply<Swapped<Functions.Divide>>(x + at, n); break;
                    case Opcode.DivideIntoScalar: a.Apply<Swapped<Functions.Divide>>(new(*x)); break;
                }
            }
        }
    }

    private struct Second : IBinary
    {
        public static Vector<TLane> Apply<TLane>(Vector<TLane> a, Vector<TLane> b) where TLane : unmanaged, INumber<TLane> => b;
    }

    private struct Swapped<TFunction> : IBinary
        where TFunction : IBinary
    {
        [MethodImpl(Kernel.Inline)]
        public static Vector<TLane> Apply<TLane>(Vector<TLane> a, Vector<TLane> b) where TLane : unmanaged, INumber<TLane> =>
            TFunction.Apply(b, a);
    }

    private struct Wide : IAccumulator
    {
        private Vector<T> _0, _1, _2, _3, _4, _5, _6, _7;

        public static int Count => Vectors * Vector<T>.Count;

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>()
            where TFunction : IUnary
        {
            _0 = TFunction.Apply(_0);
            _1 = TFunction.Apply(_1);
            _2 = TFunction.Apply(_2);
            _3 = TFunction.Apply(_3);
            _4 = TFunction.Apply(_4);
            _5 = TFunction.Apply(_5);
            _6 = TFunction.Apply(_6);
            _7 = TFunction.Apply(_7);
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* x, long count)
            where TFunction : IBinary
        {
            Vector<T>* vectors = (Vector<T>*)x;
            _0 = TFunction.Apply(_0, vectors[0]);
            _1 = TFunction.Apply(_1, vectors[1]);
            _2 = TFunction.Apply(_2, vectors[2]);
            _3 = TFunction.Apply(_3, vectors[3]);
            _4 = TFunction.Apply(_4, vectors[4]);
            _5 = TFunction.Apply(_5, vectors[5]);
            _6 = TFunction.Apply(_6, vectors[6]);
            _7 = TFunction.Apply(_7, vectors[7]);
        }

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(Vector<T> x)
            where TFunction : IBinary
        {
            _0 = TFunction.Apply(_0, x);
            _1 = TFunction.Apply(_1, x);
            _2 = TFunction.Apply(_2, x);
            _3 = TFunction.Apply(_3, x);
            _4 = TFunction.Apply(_4, x);
            _5 = TFunction.Apply(_5, x);
            _6 = TFunction.Apply(_6, x);
            _7 = TFunction.Apply(_7, x);
        }

        [MethodImpl(Kernel.Inline)]
        public readonly void Store(T* to, long count)
        {
            Vector<T>* vectors = (Vector<T>*)to;
            vectors[0] = _0;
            vectors[1] = _1;
            vectors[2] = _2;
            vectors[3] = _3;
            vectors[4] = _4;
            vectors[5] = _5;
            vectors[6] = _6;
            vectors[7] = _7;
        }
    }

    /// <summary>For the rest of a row, whose last vector may be partial.</summary>
    private struct Narrow : IAccumulator
    {
        private Vector<T> _lanes;

        public static int Count => Vector<T>.Count;

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>()
            where TFunction : IUnary => _lanes = TFunction.Apply(_lanes);

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(T* x, long count)
            where TFunction : IBinary => _lanes = TFunction.Apply(_lanes, Lanes.Load(x, count));

        [MethodImpl(Kernel.Inline)]
        public void Apply<TFunction>(Vector<T> x)
            where TFunction : IBinary => _lanes = TFunction.Apply(_lanes, x);

        [MethodImpl(Kernel.Inline)]
        public readonly void Store(T* to, long count) => Lanes.Store(to, count, _lanes);
    }
}
