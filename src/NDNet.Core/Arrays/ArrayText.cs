using System.Text;
using NDNet.Autograd;
using NDNet.Storage;

namespace NDNet;

/// <summary>Lays an array out as text, as NumPy does with its default print options.</summary>
internal sealed class ArrayText
{
    private const string Opening = "NDarray(", Gap = "...";
    private const int LineWidth = 75;

    /// <summary>An array with more elements shows only those at the <see cref="Edge"/> of each axis.</summary>
    private const int Threshold = 1000;
    private const int Edge = 3;

    /// <summary>With many short axes, even the edges are too many to print.</summary>
    private const int MostShown = 100_000;

    private readonly StringBuilder _text = new();
    private readonly int[][] _shown;
    private readonly Queue<string> _words;
    private readonly string _comma;
    private int _lineStart;

    private ArrayText(Value array, int[][] shown, string comma)
    {
        _shown = shown;
        _comma = comma;
        IEnumerable<long> offsets = [0];
        foreach (var (positions, stride) in shown.Zip(array.Layout.Strides))
        {
            offsets = offsets.SelectMany(start => positions.Where(at => at >= 0).Select(at => start + at * stride));
        }

        _words = new(NumberText.Aligned([.. offsets.Select(offset => Read(array, offset))], array.DType, array.Rank));
    }

    /// <summary>The elements, and whatever they leave unsaid: Python's <c>repr</c>.</summary>
    public static string Full(Value array)
    {
        bool traced = array.Symbol is not null;
        bool empty = array.Shape.Size == 0;
        string?[] notes =
        [
            traced || array.Shape.Size > Threshold || (empty && array.Rank > 1) ? $"shape={array.Shape}" : null,
            traced || empty || array.DType is not (DType.Bool or DType.Int64 or DType.Float64) ? $"dtype={array.DType.Name()}" : null,
            Placement.Of(array) is { } device ? $"device='{device.Name}'" : null,
            array.RequiresGrad ? "requires_grad=True" : null,
        ];
        string body = traced ? Opening + "<traced>" : Elements(array, Opening, ",", LineWidth - 1);
        string tail = string.Join(", ", notes.OfType<string>()) + ")";
        bool fits = body.Length - body.LastIndexOf('\n') + tail.Length < LineWidth;
        return body + (tail == ")" ? "" : fits ? ", " : ",\n" + new string(' ', Opening.Length)) + tail;
    }

    /// <summary>The elements alone: Python's <c>str</c>.</summary>
    public static string Plain(Value array) => array.Symbol is not null ? Full(array)
        : array.Rank == 0 ? NumberText.Alone(array.Item(), array.DType)
        : Elements(array, "", "", LineWidth);

    private static string Elements(Value array, string prefix, string comma, int width)
    {
        if (array.Shape.Size == 0)
        {
            return prefix + "[]";
        }

        // A gap stands as −1.
        int[][] shown = [.. array.Shape.Select(length => array.Shape.Size > Threshold && length > 2 * Edge
            ? [.. Enumerable.Range(0, Edge), -1, .. Enumerable.Range(length - Edge, Edge)]
            : Enumerable.Range(0, length).ToArray())];
        if (shown.Aggregate(1L, (count, positions) => count * positions.Length) > MostShown)
        {
            return $"{prefix}[{Gap}]";
        }

        var layout = new ArrayText(array.OnHost(), shown, comma);
        layout._text.Append(prefix);
        layout.Write(0, prefix.Length + 1, width - array.Rank);
        return layout._text.ToString();
    }

    private static unsafe Scalar Read(Value array, long offset)
    {
        Scalar item = Scalar.Read(array.DType, array.Address + offset * array.DType.Size());
        GC.KeepAlive(array);
        return item;
    }

    private void Write(int axis, int indent, int width)
    {
        if (axis == _shown.Length)
        {
            _text.Append(_words.Dequeue());
            return;
        }

        int inner = _shown.Length - 1 - axis;
        _text.Append('[');
        foreach (int position in _shown[axis])
        {
            if (position != 0)
            {
                _text.Append(_comma);
                int end = _text.Length - _lineStart + 1 + (position < 0 ? Gap : _words.Peek()).Length;
                Separate(inner > 0 ? inner : end > width ? 1 : 0, indent);
            }

            if (position < 0)
            {
                _text.Append(Gap);
            }
            else
            {
                Write(axis + 1, indent + 1, width);
            }
        }

        _text.Append(']');
    }

    private void Separate(int lineBreaks, int indent)
    {
        if (lineBreaks == 0)
        {
            _text.Append(' ');
            return;
        }

        while (_text[^1] == ' ')
        {
            _text.Length--;
        }

        _lineStart = _text.Append('\n', lineBreaks).Length;
        _text.Append(' ', indent);
    }
}
