using System.Buffers.Binary;
using System.Globalization;
using System.Text;
using NDNet.Storage;

namespace NDNet.IO;

/// <summary>What an npy file says of its array: a magic string, a version, a length, and a dict in Python's syntax.</summary>
internal sealed record NpyHeader(Element Element, bool FortranOrder, Shape Shape)
{
    /// <summary>All that version 1 can hold. Only structured dtypes ever need more.</summary>
    private const int MaxLength = ushort.MaxValue;

    private const int Alignment = 64;

    /// <summary>In the order of <see cref="DType"/>.</summary>
    private static readonly string[] Codes = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"];

    public static ReadOnlySpan<byte> Magic => [0x93, (byte)'N', (byte)'U', (byte)'M', (byte)'P', (byte)'Y'];

    public long DataBytes => Shape.Size * Element.Size;

    public static NpyHeader Read(Source source)
    {
        Span<byte> start = stackalloc byte[Formats.SignatureBytes];
        int count = source.ReadAtMost(start[..Magic.Length]);
        if (!start.StartsWith(Magic))
        {
            throw Omissions.Foreign(Formats.Mismatch(Format.Npy, start[..(count + source.ReadAtMost(start[count..]))]));
        }

        byte[] version = source.ReadBytes(2, "the npy version");
        Expect(version is [1 or 2 or 3, 0], $"The file is npy version {version[0]}.{version[1]}; NDNet reads 1.0, 2.0 and 3.0.");

        byte[] size = source.ReadBytes(version[0] == 1 ? 2 : 4, "the length of the npy header");
        uint length = version[0] == 1 ? BinaryPrimitives.ReadUInt16LittleEndian(size) : BinaryPrimitives.ReadUInt32LittleEndian(size);
        Expect(length <= MaxLength, $"The npy header claims {length} bytes: the limit is {MaxLength}.");
        Encoding encoding = version[0] == 3 ? Encoding.UTF8 : Encoding.Latin1;
        return new Parser(encoding.GetString(source.ReadBytes((int)length, "the npy header"))).Header();
    }

    /// <summary>Version 1.0, which every reader knows and any shape fits, padded so that the data is aligned.</summary>
    public static byte[] Encode(Spec spec)
    {
        char order = spec.DType.Size() == 1 ? '|' : '<';
        string dict = $"{{'descr': '{order}{Codes[(int)spec.DType]}', 'fortran_order': False, 'shape': {spec.Shape}, }}";
        int prefix = Magic.Length + 4;
        int length = ((prefix + dict.Length + Alignment) & -Alignment) - prefix;
        return [.. Magic, 1, 0, (byte)length, (byte)(length >> 8), .. Encoding.ASCII.GetBytes(dict.PadRight(length - 1) + "\n")];
    }

    private static Element ElementOf(string descr)
    {
        string code = descr is ['<' or '>' or '|' or '=', ..] ? descr[1..] : descr;
        int index = Array.IndexOf(Codes, code == "?" ? "b1" : code);
        if (index >= 0 || code == "f2")
        {
            return (index >= 0 ? new((DType)index) : Element.Float16) with { BigEndian = descr[0] == '>' };
        }

        if (code is ['O', ..])
        {
            throw Foreign($"The file holds an object array, which is a pickle. {Formats.NoPickles}");
        }

        string kind = code switch
        {
            ['c', ..] => "complex numbers",
            ['U' or 'S' or 'a', ..] => "strings",
            ['M' or 'm', ..] => "dates or time spans",
            ['V', ..] => "untyped bytes",
            "f12" or "f16" => "extended-precision floats",
            _ => "an unknown dtype",
        };
        throw Foreign($"The file holds {kind} ({Names.Quote(descr)}); NDNet reads bool, integers, float16, float32 and float64.");
    }

    private static InvalidDataException Foreign(FormattableString message) => Omissions.Foreign(Errors.File(message));

    /// <summary>Knows just the literals that a header is made of, so nothing in one is ever evaluated.</summary>
    private sealed class Parser(string text)
    {
        private int _at;

        public NpyHeader Header()
        {
            Element? element = null;
            bool? fortran = null;
            Shape? shape = null;
            Need("{");
            while (!Take("}"))
            {
                switch (Quoted())
                {
                    case "descr" when element is null:
                        Need(":");
                        element = Take("[") || Take("(")
                            ? throw Foreign($"The file holds a structured array, which NDNet does not read. Save each field by itself.")
                            : ElementOf(Quoted());
                        break;
                    case "fortran_order" when fortran is null:
                        Need(":");
                        fortran = Take("True") || (Take("False") ? false : throw Malformed("True or False"));
                        break;
                    case "shape" when shape is null:
                        Need(":");
                        shape = Lengths();
                        break;
                    case var key:
                        throw Errors.File($"The npy header has an unknown or repeated key, {Names.Quote(key)}.");
                }

                EndItem("}");
            }

            Expect(
                element is not null && fortran is not null && shape is not null,
                $"The npy header lacks 'descr', 'fortran_order' or 'shape'.");
            return Rest().IsEmpty ? new(element.Value, fortran.Value, shape.Value) : throw Malformed("the end");
        }

        private Shape Lengths()
        {
            List<long> lengths = [];
            Need("(");
            while (!Take(")"))
            {
                ReadOnlySpan<char> rest = Rest();
                int end = rest.IndexOfAnyExceptInRange('0', '9');
                lengths.Add(end > 0 && long.TryParse(rest[..end], NumberStyles.None, CultureInfo.InvariantCulture, out long length)
                    ? length
                    : throw Malformed("a length from 0 to 2147483647"));
                _at += end;

                // Python 2 marked its long integers.
                _ = Take("L");
                EndItem(")");
            }

            return Source.ShapeOf([.. lengths]);
        }

        private string Quoted()
        {
            ReadOnlySpan<char> rest = Rest();
            int length = rest is ['\'' or '"', ..] ? rest[1..].IndexOf(rest[0]) : -1;
            _at += length >= 0 ? length + 2 : throw Malformed("a string");
            return rest.Slice(1, length).ToString();
        }

        private void EndItem(string closer)
        {
            if (!Rest().StartsWith(closer))
            {
                Need(",");
            }
        }

        private void Need(string token)
        {
            if (!Take(token))
            {
                throw Malformed($"'{token}'");
            }
        }

        private bool Take(string token)
        {
            bool found = Rest().StartsWith(token);
            _at += found ? token.Length : 0;
            return found;
        }

        /// <summary>Skips white space.</summary>
        private ReadOnlySpan<char> Rest()
        {
            ReadOnlySpan<char> rest = text.AsSpan(_at).TrimStart(" \t\r\n");
            _at = text.Length - rest.Length;
            return rest;
        }

        private InvalidDataException Malformed(string expected) =>
            Errors.File($"The npy header is malformed: expected {expected}, got {Names.Quote(Rest().TrimEnd())}.");
    }
}
