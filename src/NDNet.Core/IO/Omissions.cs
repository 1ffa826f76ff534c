namespace NDNet.IO;

/// <summary>The members of a file that are sound, but of a kind that NDNet does not read. They do not keep it from the others.</summary>
internal sealed class Omissions
{
    private const string ForeignKey = "NDNet.Foreign";
    private const int MostNamed = 20;

    private readonly List<(string Place, string Reason)> _members = [];

    /// <summary>Marks an error as due to the kind of the data, and not to damage.</summary>
    public static InvalidDataException Foreign(InvalidDataException error)
    {
        error.Data[ForeignKey] = true;
        return error;
    }

    public static bool IsForeign(Exception error) => error.Data.Contains(ForeignKey);

    public void Add(string place, string reason) => _members.Add((place, reason));

    /// <summary>Refuses a file that had to be read whole.</summary>
    public void ExpectNone() => Expect(_members.Count == 0, $"{this}");

    /// <summary>Warns of what was left out. If that is everything, it is an error.</summary>
    public void Report(int membersRead)
    {
        if (membersRead == 0)
        {
            ExpectNone();
        }
        else if (_members.Count > 0)
        {
            Warnings.Warn($"NDNet read {membersRead} of the file's {_members.Count + membersRead} members, and left out {this}");
        }
    }

    public override string ToString()
    {
        IEnumerable<string> groups = _members.Take(MostNamed).GroupBy(member => member.Reason, member => member.Place)
            .Select(places => $"{string.Join(", ", places)}: {places.Key}");
        return string.Join(' ', groups) + (_members.Count > MostNamed ? $" And {_members.Count - MostNamed} more." : "");
    }
}
