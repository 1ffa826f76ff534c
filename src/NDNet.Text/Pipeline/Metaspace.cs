namespace NDNet.Text;

/// <summary>SentencePiece's visible space, which starts each word. It is both a pre-tokenizer and a decoder.</summary>
internal sealed class Metaspace
{
    private readonly char _space;
    private readonly string _scheme;
    private readonly bool _splits;

    public Metaspace(Component step)
    {
        string replacement = step.RequiredText("replacement");
        step.Supports("replacement", replacement.Length == 1);
        _space = replacement[0];
        _scheme = step.Flag("add_prefix_space", absent: true) ? step.Text("prepend_scheme") ?? "always" : "never";
        step.Supports("prepend_scheme", _scheme is "always" or "first" or "never");
        _splits = step.Flag("split", absent: true);
        step.Skip("str_rep", "prepend_scheme");
    }

    public bool PrependsOnlyAtStart => _scheme == "first";

    public IEnumerable<string> Split(string text, bool isAtStart)
    {
        string marked = text.Replace(' ', _space);
        if (!marked.StartsWith(_space) && (_scheme == "always" || PrependsOnlyAtStart && isAtStart))
        {
            marked = _space + marked;
        }

        int start = 0;
        for (int next; _splits && (next = marked.IndexOf(_space, start + 1)) >= 0; start = next)
        {
            yield return marked[start..next];
        }

        yield return marked[start..];
    }

    public IEnumerable<string> Decode(IEnumerable<string> tokens) => tokens.Select(
        (token, at) => at == 0 && _scheme != "never" ? string.Concat(token.Split(_space)) : token.Replace(_space, ' '));
}
