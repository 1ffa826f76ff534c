namespace NDNet.Onnx;

/// <summary>The version of each domain of operators that a model or a function imports.</summary>
internal sealed class Opsets
{
    /// <summary>Of ONNX's own domain. A newer one might give an operator another meaning.</summary>
    public const int Newest = 26;

    private readonly Dictionary<string, int> _versions = [];

    private enum Field
    {
        Domain = 1,
        Version = 2,
    }

    /// <summary>ONNX's own domain has two names, of which this gives "".</summary>
    public static string ReadDomain(WireReader wire) => wire.Text() is not "ai.onnx" and var domain ? domain : "";

    /// <summary>Null if it is not imported.</summary>
    public int? Of(string domain) => _versions.TryGetValue(domain, out int version) ? version : null;

    /// <summary>Reads an OperatorSetIdProto. Of a domain that is listed twice, the highest version counts.</summary>
    public void Read(WireReader wire)
    {
        string domain = "";
        long version = 0;
        for (long end = wire.Enter(); wire.Next(end);)
        {
            switch ((Field)wire.Field)
            {
                case Field.Domain: domain = ReadDomain(wire); break;
                case Field.Version: version = wire.Integer(); break;
                default: wire.Skip(); break;
            }
        }

        Expect(domain.Length > 0 || version is >= 1 and <= Newest, $"the model uses opset {version}, and NDNet knows 1 to {Newest}.");
        _versions[domain] = Math.Max(int.CreateSaturating(version), Of(domain) ?? 0);
    }
}
