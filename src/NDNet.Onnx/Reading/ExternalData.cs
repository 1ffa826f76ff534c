using System.Globalization;
using NDNet.Autograd;
using NDNet.IO;
using NDNet.Storage;

namespace NDNet.Onnx;

/// <summary>Reads tensors from the data files beside a model, and from nowhere else.</summary>
/// <param name="modelPath">Null for a model that came from a stream.</param>
internal sealed class ExternalData(string? modelPath)
{
    private readonly Dictionary<string, string> _files = [];
    private readonly Dictionary<string, long> _bytesRead = [];
    private readonly Dictionary<(string File, long Offset, Element Element, long Bytes), Value> _known = [];

    public bool HasBeenRead => _files.Count > 0;

    public Value Read(Dictionary<string, string> entries, Element element, Shape shape, string owner)
    {
        string location = entries.GetValueOrDefault("location", "");
        if (!_files.TryGetValue(location, out string? file))
        {
            _files[location] = file = Locate(location, owner);
        }

        long bytes = shape.Size * element.Size, available = new FileInfo(file).Length;
        string offsetText = entries.GetValueOrDefault("offset", "0");
        string lengthText = entries.GetValueOrDefault("length", bytes.ToString(CultureInfo.InvariantCulture));
        long offset = Number(offsetText);
        Expect(
            offset >= 0 && Number(lengthText) == bytes && offset <= available - bytes,
            $"{owner} needs {bytes} bytes, but is given '{lengthText}' from offset '{offsetText}' of '{location}', which has {available}.");
        if (bytes == 0)
        {
            // A pipe has no length, and opening one would wait for a writer.
            return Value.Allocate(new(element.DType, shape));
        }

        if (_known.TryGetValue((file, offset, element, bytes), out Value? same))
        {
            return new(element.DType, same.Snapshot().Region, Layout.Dense(shape));
        }

        _bytesRead[file] = _bytesRead.GetValueOrDefault(file) + bytes;
        Expect(_bytesRead[file] <= available, $"{owner} overlaps other tensors in '{location}'.");
        return _known[(file, offset, element, bytes)] = Source.Open(file, stream =>
        {
            stream.Position = offset;
            return new Source(stream).ReadArray(element, shape, Region.AllocateUnpooled);
        });
    }

    private static long Number(string text) =>
        long.TryParse(text, NumberStyles.None, CultureInfo.InvariantCulture, out long number) ? number : -1;

    private static bool IsWithin(string folder, string path) =>
        path.StartsWith(Path.EndsInDirectorySeparator(folder) ? folder : folder + Path.DirectorySeparatorChar, StringComparison.Ordinal);

    private string Locate(string location, string owner)
    {
        Expect(
            modelPath is not null,
            $"{owner} is in the data file '{location}'. Pass the model's path, or a model whose external data has been loaded.");
        string folder = SystemPath.Target(Path.GetDirectoryName(SystemPath.Anchor(modelPath))!);
        string? file;
        try
        {
            file = SystemPath.Target(Path.Combine(folder, location));
        }
        catch (Exception error) when (error is ArgumentException or IOException)
        {
            file = null;
        }

        Expect(
            file is null || file == folder || IsWithin(folder, file) || IsLinkedAlike(folder, location, file),
            $"{owner} is in '{location}', which is outside the model's folder.");
        Expect(File.Exists(file), $"{owner} is in '{location}', but the folder has no such file.");
        return file;
    }

    /// <summary>In Hugging Face's cache, the model and its data are both links into one other folder.</summary>
    private bool IsLinkedAlike(string folder, string location, string file) => IsWithin(folder, Path.GetFullPath(location, folder))
        && Path.GetDirectoryName(file) == Path.GetDirectoryName(SystemPath.Target(modelPath!));
}
