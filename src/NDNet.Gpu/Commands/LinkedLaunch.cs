using System.Runtime.InteropServices;

namespace NDNet.Gpu;

/// <summary>A compiled kernel with its arguments as the driver takes them. Only the addresses are filled in by each run.</summary>
internal sealed class LinkedLaunch(CompiledKernel kernel, WorkGrid grid) : ReplayableInstruction
{
    private const int StatusSlot = -1;

    private readonly List<ulong> _arguments = [];
    private readonly List<byte> _sizes = [];
    private readonly List<(int Argument, int Slot, int ElementBytes)> _arrays = [];

    /// <summary>A frame's status never moves.</summary>
    public override IEnumerable<int> Slots => _arrays.Select(array => array.Slot).Where(slot => slot != StatusSlot);

    public void AddNumber(ulong bits, int bytes)
    {
        _arguments.Add(bits);
        _sizes.Add((byte)bytes);
    }

    public void AddArray(int slot, long firstElement, int elementBytes)
    {
        _arrays.Add((_arguments.Count, slot, elementBytes));
        AddNumber(0, nint.Size);
        AddNumber((ulong)firstElement, sizeof(long));
    }

    public void AddCheck(int code)
    {
        AddArray(StatusSlot, 0, sizeof(int));
        AddNumber((ulong)code, sizeof(int));
    }

    public override void Run(Frame frame)
    {
        Span<ulong> arguments = stackalloc ulong[_arguments.Count];
        _arguments.CopyTo(arguments);
        foreach (var (argument, slot, elementBytes) in _arrays)
        {
            DeviceAddress address = GpuBackend.AddressOf(slot == StatusSlot ? frame.Status : frame.Slots[slot]);
            arguments[argument] = address.Buffer;
            arguments[argument + 1] += (ulong)(address.Offset / elementBytes);
        }

        frame.Backend.Host.Launch(kernel, grid.Groups, grid.GroupSize, arguments, CollectionsMarshal.AsSpan(_sizes));
    }
}
