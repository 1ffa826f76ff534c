using NDNet.Graphs;
using NDNet.Ops;

namespace NDNet.Cpu;

/// <summary>
/// Watches a plan's steps as they are emitted. It holds back those of a node that can use only one thread, until another such
/// node turns up to run beside it, or something needs its results.
/// </summary>
internal sealed class Pairing(List<Step> steps)
{
    private Node? _heldNode;
    private List<Step> _heldSteps = [];
    private int _start;

    public void Before(Node node)
    {
        if (_heldNode is not null && node.Inputs.AsSpan().ContainsAny(_heldNode.Outputs))
        {
            Release();
        }

        _start = steps.Count;
    }

    public void After(Node node, bool isSerial)
    {
        if (!isSerial)
        {
            return;
        }

        List<Step> own = steps[_start..];
        steps.RemoveRange(_start, own.Count);
        if (_heldNode is null)
        {
            _heldNode = node;
            _heldSteps = own;
            return;
        }

        var both = new Subroutines(_heldSteps, own);
        steps.Add(new(new SideBySide(both), both.Operands, Origin: null));
        _heldNode = null;
    }

    public void Release()
    {
        if (_heldNode is not null)
        {
            steps.AddRange(_heldSteps);
            _heldNode = null;
        }
    }
}
