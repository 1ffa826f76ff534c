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
internal static unsafe partial class ArithmeticLoop<T>
    where T : unmanaged, INumber<T>
{
    /// <summary>A function of the accumulator a and an operand b, at both widths.</summary>
    private interface IFunction
    {
        static abstract Vector<T> Apply(Vector<T> a, Vector<T> b);

        static abstract Vector512<T> Apply(Vector512<T> a, Vector512<T> b);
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
}
