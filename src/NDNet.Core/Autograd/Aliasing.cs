namespace NDNet.Autograd;

/// <summary>What the engine knows of the arrays that share one array's elements, and so would see a write to it.</summary>
internal struct Aliasing
{
    /// <summary>Set for a view whose writes can be followed to the array that it views.</summary>
    public ViewLink? Link { get; set; }

    /// <summary>Whether the array was made as a view of another's memory, with a link or without.</summary>
    public bool IsView { get; set; }

    /// <summary>Whether it is a view, however indirect, of an array that has an <see cref="IValueOwner"/>.</summary>
    public bool ViewsOwnedArray { get; set; }

    /// <summary>For a stand-in: whether an array with no link to it would see a write to it, if it had data.</summary>
    public bool HasUnlinkedAlias { get; set; }

    /// <summary>Set for a stand-in that is a view, however indirect, of a buffer.</summary>
    public ViewedBuffer? ViewedBuffer { get; set; }

    /// <summary>The <see cref="Storage.Region.HistoryVersion"/> that the array's place on the tape accounts for.</summary>
    public int HistoryVersion { get; set; }
}
