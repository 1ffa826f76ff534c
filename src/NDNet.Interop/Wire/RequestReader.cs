using System.Runtime.InteropServices;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>Reads a request: what Python has finished with since its last call, and then the arguments.</summary>
internal unsafe ref struct RequestReader(ReadOnlySpan<byte> bytes, bool loansAreTransient)
{
    private ReadOnlySpan<byte> _rest = bytes;
    private Exception? _fault;

    public object?[] Read()
    {
        for (int count = Take<int>(); count > 0; count--)
        {
            // A negative number is the address of a reply.
            long finished = Take<long>();
            if (finished < 0)
            {
                NativeMemory.AlignedFree((void*)-finished);
            }
            else
            {
                Handles.Release(finished);
            }
        }

        object?[] arguments = List();
        return _fault is null ? arguments : throw _fault;
    }

    private object? Item() => Take<Tag>() switch
    {
        Tag.None => null,
        Tag.False => false,
        Tag.True => true,
        Tag.Whole => Take<long>(),
        Tag.Wide => Scalar.FromWhole(Take<Int128>()),
        Tag.Huge => Scalar.FromHuge(Take<double>()),
        Tag.Real => Take<double>(),
        Tag.Text => new string(Many<char>(Take<int>())),
        Tag.List => List(),
        Tag.Map => List().Chunk(2).Select(pair => KeyValuePair.Create(pair[0], pair[1])).ToArray(),
        Tag.DType => (DType)Take<byte>(),
        Tag.Handle => Handles.Get(Take<long>()),
        Tag.Loan => Loan(),
        Tag.Slice => Subscript.Slice((long?)Item(), (long?)Item(), (long?)Item()),
        Tag.Ellipsis => Subscript.Ellipsis,
        Tag.Function => new PythonFunction(Take<long>()),
        var tag => throw Errors.State($"The Python package and the assemblies do not match: {tag} is no part of a request."),
    };

    private object?[] List()
    {
        object?[] items = new object?[Take<int>()];
        for (int i = 0; i < items.Length; i++)
        {
            items[i] = Item();
        }

        return items;
    }

    private NDarray? Loan()
    {
        var (token, address, weight) = (Take<long>(), Take<long>(), Take<long>());
        var (dtype, readOnly, rank) = ((DType)Take<byte>(), Take<bool>(), Take<byte>());
        ReadOnlySpan<long> lengths = Many<long>(rank), strides = Many<long>(rank);
        try
        {
            return Loans.Borrow(token, (byte*)address, weight, dtype, readOnly, lengths, strides, loansAreTransient);
        }
        catch (ArgumentException error)
        {
            // The rest is still read, so that every loan in the request is taken up and later returned.
            _fault ??= error;
            return null;
        }
    }

    private T Take<T>()
        where T : unmanaged
    {
        T value = MemoryMarshal.Read<T>(_rest);
        _rest = _rest[sizeof(T)..];
        return value;
    }

    private T[] Many<T>(int count)
        where T : unmanaged
    {
        var items = new T[count];
        _rest[..(count * sizeof(T))].CopyTo(MemoryMarshal.AsBytes(items.AsSpan()));
        _rest = _rest[(count * sizeof(T))..];
        return items;
    }
}
