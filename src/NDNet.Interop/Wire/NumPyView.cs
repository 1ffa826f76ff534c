using NDNet.Storage;

namespace NDNet.Interop;

/// <summary>What a NumPy array holds of a region. Until its handle is released, a trainer on a device keeps that memory current.</summary>
internal sealed class NumPyView
{
    private readonly Region _region;

    public NumPyView(Region region)
    {
        region.BeginOutsideView();
        _region = region;
    }

    public void End() => _region.EndOutsideView();
}
