namespace NDNet.Text;

/// <summary>Finds the keys with which a text starts.</summary>
internal sealed class Trie
{
    /// <summary>The most characters in a key. The work for each character of a text is at most this.</summary>
    public const int MaxKeyLength = 1024;

    private const int NoValue = -1;

    private readonly Dictionary<long, int> _children = [];
    private readonly List<int> _values = [NoValue];

    /// <summary>A later value for a key replaces an earlier one. An empty key is never found.</summary>
    public void Add(string key, int value)
    {
        Expect(key.Length <= MaxKeyLength, $"The token {IO.Names.Quote(key)} is longer than {MaxKeyLength} characters.");
        int node = 0;
        foreach (char unit in key)
        {
            if (_children.TryAdd(Edge(node, unit), _values.Count))
            {
                _values.Add(NoValue);
            }

            node = _children[Edge(node, unit)];
        }

        _values[node] = value;
    }

    /// <summary>The keys that the text starts with, shortest first.</summary>
    public Prefixes PrefixesOf(ReadOnlySpan<char> text) => new(this, text);

    private static long Edge(int node, char unit) => (long)node << 16 | unit;

    public ref struct Prefixes(Trie trie, ReadOnlySpan<char> text)
    {
        private readonly ReadOnlySpan<char> _text = text;
        private int _node;
        private int _length;

        public readonly (int Length, int Value) Current => (_length, trie._values[_node]);

        public readonly Prefixes GetEnumerator() => this;

        public bool MoveNext()
        {
            while (_length < _text.Length && trie._children.TryGetValue(Edge(_node, _text[_length]), out _node))
            {
                _length++;
                if (trie._values[_node] != NoValue)
                {
                    return true;
                }
            }

            return false;
        }
    }
}
