using System.Buffers;
using System.Collections;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>
/// Writes a reply. The common ones fit in the returned word, above its lowest four bits. Any other is a block of memory,
/// its length first, which Python frees with its next request; so a nested call cannot overwrite it.
/// </summary>
internal sealed unsafe class ReplyWriter
{
    /// <summary>Set if NumPy arrays are waiting to be returned.</summary>
    public const long LoansDue = 8;

    private const long Nothing = 0, NewArray = 1, SameAsArgument = 2, Block = 3;

    private readonly ArrayBufferWriter<byte> _bytes = new(128);

    public static long Result(object? result, object?[] arguments)
    {
        if (result is null)
        {
            return Nothing;
        }

        for (long i = 0; i < arguments.Length && result is NDarray or Layer; i++)
        {
            // Python then returns the very object that it was given, unless that was NumPy's.
            if (ReferenceEquals(result, arguments[i]))
            {
                return Handles.Add(result) << 12 | i << 4 | SameAsArgument;
            }
        }

        return result is NDarray and not StateArray ? Handles.Add(result) << 4 | NewArray : Pack(result);
    }

    public static long Pack(object? value)
    {
        var writer = new ReplyWriter();
        writer.Item(value);
        return writer.ToBlock();
    }

    public static long Failure(Exception error)
    {
        var writer = new ReplyWriter();
        writer.Put(Tag.Failure);
        var (kind, message) = Failures.Describe(error);
        writer.Item((kind, message, IO.SystemErrors.CodeOf(error)));
        return writer.ToBlock();
    }

    private long ToBlock()
    {
        byte* block = (byte*)NativeMemory.AlignedAlloc((nuint)(_bytes.WrittenCount + sizeof(int)), 16);
        *(int*)block = _bytes.WrittenCount;
        _bytes.WrittenSpan.CopyTo(new(block + sizeof(int), _bytes.WrittenCount));
        return (long)block | Block;
    }

    private void Item(object? value)
    {
        switch (value)
        {
            case null: Put(Tag.None); break;
            case bool flag: Put(flag ? Tag.True : Tag.False); break;
            case int whole: Put(Tag.Whole, (long)whole); break;
            case long whole: Put(Tag.Whole, whole); break;
            case double real: Put(Tag.Real, real); break;
            case Scalar { Kind: 1 } number: Put(Tag.Wide, number.Whole); break;
            case Scalar number: Item(number.Kind == 2 ? number.Real : number.Real != 0); break;
            case DType dtype: Put(Tag.DType, (byte)dtype); break;
            case StateArray array: Identified(array.IsParameter ? Tag.Parameter : Tag.Buffer, array); break;
            case NDarray array: Put(Tag.Array, Handles.Add(array)); break;
            case Layer layer:
                Identified(Tag.Layer, layer);
                Item(LayerFacade.ClassOf(layer));
                break;
            case string text:
                Put(Tag.Text, text.Length);
                _bytes.Write(MemoryMarshal.AsBytes(text.AsSpan()));
                break;
            case IDictionary map: Items(Tag.Map, [.. map.Keys.Cast<object>().SelectMany(key => new[] { key, map[key] })]); break;
            case IEnumerable list: Items(Tag.List, [.. list]); break;
            case ITuple tuple: Items(Tag.List, [.. Enumerable.Range(0, tuple.Length).Select(i => tuple[i])]); break;
            default: Put(Tag.Handle, Handles.Add(value)); break;
        }
    }

    private void Items(Tag tag, object?[] items)
    {
        Put(tag, items.Length);
        Array.ForEach(items, Item);
    }

    private void Identified(Tag tag, object target)
    {
        Put(tag, Handles.Add(target));
        Put(Handles.IdentityOf(target));
    }

    private void Put<T>(Tag tag, T value)
        where T : unmanaged
    {
        Put(tag);
        Put(value);
    }

    private void Put<T>(T value)
        where T : unmanaged => _bytes.Write(new ReadOnlySpan<byte>(&value, sizeof(T)));
}
