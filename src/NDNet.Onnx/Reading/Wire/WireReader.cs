using System.Text;
using Google.Protobuf;

namespace NDNet.Onnx;

/// <summary>
/// Steps through the fields of protocol buffer messages in a stream that can seek. It passes over long fields without reading them,
/// so that weights can later go straight into their arrays.
/// </summary>
internal sealed class WireReader(Stream stream) : IDisposable
{
    /// <summary>Of messages, names and numbers outside tensors. Each takes far more room in memory than in a file.</summary>
    public const int MaxParts = 10_000_000;

    private readonly long _length = stream.Length;
    private CodedInputStream _input = new(stream, leaveOpen: true);
    private uint _tag;
    private int _parts;

    /// <summary>The number of the field that <see cref="Next"/> has reached.</summary>
    public int Field => WireFormat.GetTagFieldNumber(_tag);

    public WireFormat.WireType Kind => WireFormat.GetTagWireType(_tag);

    public long Position => _input.Position;

    public static InvalidDataException Damaged(Exception? cause = null) => Errors.File($"this is not an ONNX model, or is damaged.", cause);

    /// <summary>Goes on to the next field, unless the message ends here.</summary>
    public bool Next(long end)
    {
        if (!IsBefore(end))
        {
            return false;
        }

        _tag = _input.ReadTag();
        return _tag != 0 ? true : throw Damaged();
    }

    /// <summary>Steps into a field that has a length, and says where it ends.</summary>
    public long Enter()
    {
        ExpectKind(WireFormat.WireType.LengthDelimited);
        CountPart();
        int length = _input.ReadLength();
        return length >= 0 && length <= _length - Position ? Position + length : throw Damaged();
    }

    public void Skip() => _input.SkipLastField();

    /// <summary>Passes over a field that may be long, and says where its bytes lie.</summary>
    public (long Start, long Length) Locate()
    {
        long end = Enter(), start = Position;
        Seek(end);
        return (start, end - start);
    }

    public void Seek(long position)
    {
        _input.Dispose();
        stream.Position = position;
        _input = new(stream, leaveOpen: true);
    }

    public long Integer()
    {
        ExpectKind(WireFormat.WireType.Varint);
        return _input.ReadInt64();
    }

    public float Float()
    {
        ExpectKind(WireFormat.WireType.Fixed32);
        return _input.ReadFloat();
    }

    public string Text()
    {
        ExpectKind(WireFormat.WireType.LengthDelimited);
        CountPart();
        return Encoding.UTF8.GetString(_input.ReadBytes().Span);
    }

    /// <summary>Hands over the bits of each number of a repeated field, whether that is packed or not.</summary>
    public void Numbers(WireFormat.WireType kind, Action<long> take)
    {
        if (Kind == kind)
        {
            take(Bits(kind));
            return;
        }

        for (long end = Enter(); IsBefore(end);)
        {
            take(Bits(kind));
        }
    }

    public void AddNumbers(WireFormat.WireType kind, List<long> numbers) => Numbers(kind, bits =>
    {
        CountPart();
        numbers.Add(bits);
    });

    /// <summary>Reads a message of a key and a value, as StringStringEntryProto is.</summary>
    public void AddEntry(Dictionary<string, string> entries)
    {
        const int Key = 1, Value = 2;
        string key = "", value = "";
        for (long end = Enter(); Next(end);)
        {
            switch (Field)
            {
                case Key: key = Text(); break;
                case Value: value = Text(); break;
                default: Skip(); break;
            }
        }

        entries[key] = value;
    }

    public void Dispose() => _input.Dispose();

    private long Bits(WireFormat.WireType kind) => kind switch
    {
        WireFormat.WireType.Fixed32 => _input.ReadSFixed32(),
        WireFormat.WireType.Fixed64 => _input.ReadSFixed64(),
        _ => _input.ReadInt64(),
    };

    private bool IsBefore(long end) => Position <= end ? Position < end : throw Damaged();

    private void CountPart() => Expect(++_parts <= MaxParts, $"the model has more than {MaxParts} nodes, names and attribute values.");

    private void ExpectKind(WireFormat.WireType kind)
    {
        if (Kind != kind)
        {
            throw Damaged();
        }
    }
}
