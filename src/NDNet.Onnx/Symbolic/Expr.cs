using System.Globalization;

namespace NDNet.Onnx;

/// <summary>
/// An integer that is known when the model runs, as an exact polynomial in <see cref="Atom"/>s. A bool is 0 or 1. It has one
/// spelling, so <c>a == b</c> says that the two are always equal; and <c>a != b</c> says only that this is not known.
/// </summary>
internal sealed partial class Expr : IEquatable<Expr>
{
    /// <summary>The most atoms in what is known of a length or an element. Past it, the number is read from its array.</summary>
    public const int MaxSize = 32;

    private readonly string _key;

    private Expr(Term[] terms)
    {
        Terms = terms;
        _key = terms.Length == 1 ? terms[0].ToString() : string.Join('+', terms.AsEnumerable());
        foreach (Term term in terms)
        {
            var (least, greatest) = term.Bounds();
            Least += least;
            Greatest += greatest;
            Size += term.Size();
        }
    }

    /// <summary>Sorted by their factors, so a constant comes first. None has the coefficient 0.</summary>
    public Term[] Terms { get; }

    /// <summary>A bound, which need not be reached.</summary>
    public double Least { get; }

    /// <inheritdoc cref="Least"/>
    public double Greatest { get; }

    /// <summary>How many atoms it has, with those inside functions.</summary>
    public int Size { get; }

    /// <summary>Its value, if that is always the same.</summary>
    public long? Constant => Terms switch { [] => 0, [{ Factors: [] } only] => only.Coefficient, _ => null };

    /// <summary>The atom, if it is just one.</summary>
    public Atom? Atom => Terms is [{ Coefficient: 1, Factors: [var only] }] ? only : null;

    /// <summary>The lengths and items that it is made of.</summary>
    public IEnumerable<Atom> Leaves => Terms.SelectMany(term => term.Factors)
        .SelectMany(atom => atom is Atom.Function ? atom.Arguments.SelectMany(argument => argument.Leaves) : [atom]);

    public bool ReadsData => Size > 0 && Leaves.Any(atom => atom is Atom.Item);

    public static implicit operator Expr(long value) => new(value == 0 ? [] : [new(value, [])]);

    public static implicit operator Expr(Atom atom) => new([new(1, [atom])]);

    public static bool operator ==(Expr? a, Expr? b) => a?._key == b?._key;

    public static bool operator !=(Expr? a, Expr? b) => a?._key != b?._key;

    public static Expr operator +(Expr a, Expr b) => Sum([.. a.Terms, .. b.Terms]);

    public static Expr operator -(Expr a) => a * -1;

    public static Expr operator -(Expr a, Expr b) => a + -b;

    public static Expr operator *(Expr a, Expr b)
    {
        var products = new List<Term>();
        foreach (Term left in a.Terms)
        {
            foreach (Term right in b.Terms)
            {
                products.Add(left.Times(right));
            }
        }

        Require(products.Count <= MaxSize * MaxSize, $"arithmetic on lengths gives more than {MaxSize * MaxSize} terms.");
        return Sum(products);
    }

    public static Expr Product(IEnumerable<Expr> factors) => factors.Aggregate((Expr)1, (product, factor) => product * factor);

    public bool Equals(Expr? other) => this == other;

    public override bool Equals(object? obj) => this == obj as Expr;

    public override int GetHashCode() => _key.GetHashCode(StringComparison.Ordinal);

    public override string ToString() => Terms.Length == 0 ? "0" : _key;

    /// <summary>Coefficients saturate, as the integers of a stored formula do.</summary>
    private static Expr Sum(List<Term> terms)
    {
        terms.Sort((a, b) => string.CompareOrdinal(a.Key, b.Key));
        var merged = new List<Term>();
        foreach (Term term in terms)
        {
            if (merged is [.., var last] && last.Key == term.Key)
            {
                merged[^1] = new(long.CreateSaturating((Int128)last.Coefficient + term.Coefficient), term.Factors);
            }
            else
            {
                merged.Add(term);
            }
        }

        return new([.. merged.FindAll(term => term.Coefficient != 0)]);
    }

    /// <summary>A coefficient times atoms, which are sorted by their keys.</summary>
    internal sealed class Term(long coefficient, Atom[] factors)
    {
        public long Coefficient => coefficient;

        public Atom[] Factors => factors;

        public string Key { get; } = factors.Length == 0 ? "" : string.Join('*', Array.ConvertAll(factors, atom => atom.Key));

        public Term Times(Term other)
        {
            Atom[] all = [.. factors, .. other.Factors];
            Array.Sort(all, (a, b) => string.CompareOrdinal(a.Key, b.Key));
            return new(long.CreateSaturating((Int128)coefficient * other.Coefficient), all);
        }

        /// <summary>Null unless it divides evenly.</summary>
        public Term? Over(Term divisor)
        {
            List<Atom> rest = [.. factors];
            foreach (Atom factor in divisor.Factors)
            {
                int at = rest.FindIndex(atom => atom.Key == factor.Key);
                if (at < 0)
                {
                    return null;
                }

                rest.RemoveAt(at);
            }

            var (quotient, remainder) = Int128.DivRem(coefficient, divisor.Coefficient);
            return remainder == 0 ? new(long.CreateSaturating(quotient), [.. rest]) : null;
        }

        public (double Least, double Greatest) Bounds()
        {
            double least = coefficient, greatest = coefficient;
            foreach (Atom atom in factors)
            {
                double a = least * atom.Least, b = least * atom.Greatest, c = greatest * atom.Least, d = greatest * atom.Greatest;
                least = Math.Min(Math.Min(a, b), Math.Min(c, d));
                greatest = Math.Max(Math.Max(a, b), Math.Max(c, d));
            }

            return (least, greatest);
        }

        public int Size() => factors.Length == 0 ? 0 : factors.Sum(atom => 1 + atom.Arguments.Sum(argument => argument.Size));

        public override string ToString() => coefficient.ToString(CultureInfo.InvariantCulture) + (factors.Length == 0 ? "" : "*" + Key);
    }
}
