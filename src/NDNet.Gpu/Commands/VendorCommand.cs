using NDNet.Ops;

namespace NDNet.Gpu;

/// <summary>A product by the vendor's library, for a host that has one. Operands: C, A, B.</summary>
internal sealed class VendorCommand(VendorProduct product) : Command
{
    public override int? Outputs => 1;

    public override Instruction Link(Linker linker, Step step) => new Multiply(product, step.Operands);

    private sealed class Multiply(VendorProduct product, StepOperand[] operands) : ReplayableInstruction
    {
        public override IEnumerable<int> Slots => operands.Select(operand => operand.Slot);

        public override void Run(Frame frame) =>
            frame.Backend.Host.Multiply(product, AddressOf(frame, 0), AddressOf(frame, 1), AddressOf(frame, 2));

        private DeviceAddress AddressOf(Frame frame, int operand) => GpuBackend.AddressOf(frame.SpanOf(operands[operand]));
    }
}
