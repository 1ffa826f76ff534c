namespace NDNet.Interop;

/// <summary>
/// What follows in a request or a reply. Numbers are little-endian, counts are int32, and text is UTF-16. See wire.py.
/// </summary>
internal enum Tag : byte
{
    None,
    False,
    True,
    Whole,
    Wide,
    Huge,
    Real,
    Text,
    List,
    Map,
    DType,

    /// <summary>Any object. In a reply: one that Python only passes back.</summary>
    Handle,

    /// <summary>Requests only: NumPy's memory, a Python slice, an ellipsis, and a Python function.</summary>
    Loan,
    Slice,
    Ellipsis,
    Function,

    /// <summary>Replies only: an array; then a parameter, a buffer and a layer, which also bring an identity.</summary>
    Array,
    Parameter,
    Buffer,
    Layer,
    Failure,
}
