using System.Runtime.CompilerServices;

namespace NDNet;

/// <content>
/// A bool converts to an array, so <c>ND.Mean(a == b)</c> compiles. These operators keep what <c>==</c> means for any class,
/// and exist to make the compiler say so. Only the literal null converts to both an array and a <see cref="DBNull"/>.
/// </content>
public abstract partial class NDarray
{
    private const string ComparesReferences = "NDNET001";
    private const string UseEqual = "== compares references. Use ND.Equal for the elements, or ReferenceEquals.";
    private const string UseNotEqual = "!= compares references. Use ND.NotEqual for the elements, or ReferenceEquals.";

    /// <summary>Compares references, with a warning. <see cref="ND.Equal"/> compares elements.</summary>
    [Obsolete(UseEqual, DiagnosticId = ComparesReferences)]
    public static bool operator ==(NDarray? a, NDarray? b) => ReferenceEquals(a, b);

    /// <summary>Tests for null, with no warning.</summary>
    [OverloadResolutionPriority(1)]
    public static bool operator ==(NDarray? a, DBNull? none) => ReferenceEquals(a, none);

    /// <summary>Tests for null, with no warning.</summary>
    [OverloadResolutionPriority(1)]
    public static bool operator ==(DBNull? none, NDarray? b) => ReferenceEquals(none, b);

    /// <summary>Does not compile. <see cref="ND.Equal"/> compares elements.</summary>
    [Obsolete(UseEqual, error: true)]
    public static bool operator ==(NDarray? a, double b) => false;

    /// <summary>Does not compile. <see cref="ND.Equal"/> compares elements.</summary>
    [Obsolete(UseEqual, error: true)]
    public static bool operator ==(double a, NDarray? b) => false;

    /// <summary>Compares references, with a warning. <see cref="ND.NotEqual"/> compares elements.</summary>
    [Obsolete(UseNotEqual, DiagnosticId = ComparesReferences)]
    public static bool operator !=(NDarray? a, NDarray? b) => !ReferenceEquals(a, b);

    /// <summary>Tests for null, with no warning.</summary>
    [OverloadResolutionPriority(1)]
    public static bool operator !=(NDarray? a, DBNull? none) => !ReferenceEquals(a, none);

    /// <summary>Tests for null, with no warning.</summary>
    [OverloadResolutionPriority(1)]
    public static bool operator !=(DBNull? none, NDarray? b) => !ReferenceEquals(none, b);

    /// <summary>Does not compile. <see cref="ND.NotEqual"/> compares elements.</summary>
    [Obsolete(UseNotEqual, error: true)]
    public static bool operator !=(NDarray? a, double b) => true;

    /// <summary>Does not compile. <see cref="ND.NotEqual"/> compares elements.</summary>
    [Obsolete(UseNotEqual, error: true)]
    public static bool operator !=(double a, NDarray? b) => true;
}
