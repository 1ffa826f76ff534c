using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Autograd;

/// <summary>Runs one checked op at once.</summary>
internal static unsafe class Eager
{
    /// <summary>Each result is a view of an input, if the op is a view, or else new and row-major.</summary>
    public static Value[] Run(Op op, Attributes attributes, Value[] inputs, Spec[] specs)
    {
        IEagerDevice? device = Placement.Of(op, inputs);
        if (device is not null && !op.IsView)
        {
            return device.Run(op, attributes, inputs, specs);
        }

        var e = Emitter.ForEagerCall();
        Operand[] outputs =
            [.. e.Lower(op, Array.ConvertAll(inputs, input => e.Source(input.DType, input.Layout)), specs, attributes)];
        for (int i = 0; i < op.Results && !op.IsView; i++)
        {
            outputs[i] = outputs[i].Slot < inputs.Length ? e.Clone(outputs[i]) : e.Arrange(outputs[i]);
        }

        if (device is not null && outputs[0].Slot >= inputs.Length)
        {
            return device.Run(op, attributes, inputs, specs);
        }

        Region?[] regions = Regions(e, inputs);
        var results = new Value[outputs.Length];
        for (int i = 0; i < results.Length; i++)
        {
            var (slot, dtype, layout) = outputs[i];
            Value? viewed = slot < inputs.Length ? inputs[slot] : null;

            // Writing to a broadcast view would write each element many times over.
            bool readOnly = viewed is not null && (viewed.IsReadOnly || op == ViewOps.BroadcastTo);
            Region region = regions[slot] ?? Region.Allocate(e.Slots[slot]);
            regions[slot] = region;
            results[i] = new(dtype, region, layout, readOnly);
            if (viewed is not null)
            {
                results[i].Aliasing.IsView = true;
                results[i].Aliasing.ViewsOwnedArray = viewed.Owner is not null || viewed.Aliasing.ViewsOwnedArray;
            }
        }

        Execute(e, regions, 0);
        return results;
    }

    /// <summary>Leaves the only result, of the target's dtype and shape, in the target, which may overlap the inputs.</summary>
    public static void RunInto(Op op, Attributes attributes, Value[] inputs, Value target)
    {
        IEagerDevice? device = Placement.Of(target);
        Placement.RequireOn(device, op == ViewOps.Alias ? "assignment" : op.Title, inputs);
        if (device is not null)
        {
            Placement.Write(device, target, op == ViewOps.Alias ? inputs[0] : Run(op, attributes, inputs, [target.Spec])[0]);
            return;
        }

        var e = Emitter.ForEagerCall();
        Operand[] sources = Array.ConvertAll(inputs, input => e.Source(input.DType, input.Layout));
        Operand destination = e.Source(target.DType, target.Layout);
        Operand result = e.Lower(op, sources, [target.Spec], attributes)[0];
        bool fresh = result.Slot > destination.Slot;
        bool direct = fresh && target.Layout.IsContiguous && result.Layout.IsContiguous && e.Slots[result.Slot] == target.Spec.Bytes
            && Array.TrueForAll(inputs, input => !input.Memory.Overlaps(target.Memory) || (op.IsPointwise && SameElements(input, target)));
        if (!direct)
        {
            e.Copy(destination, fresh || !inputs[result.Slot].Memory.Overlaps(target.Memory) ? result : e.Clone(result));
        }

        Region?[] regions = Regions(e, [.. inputs, target]);
        if (direct)
        {
            regions[result.Slot] = target.Region;
        }

        using Region.WriteScope write = target.Region.Write();
        Execute(e, regions, direct ? result.Slot : 0, direct ? destination.ByteOffset : 0);
    }

    /// <summary>Copies a value of the target's dtype, whose shape broadcasts to the target's.</summary>
    public static void Write(Value target, Value source) => RunInto(ViewOps.Alias, Attributes.None, [source], target);

    /// <summary>Runs kernels that write to the first input.</summary>
    public static void Change(Value[] inputs, Action<Emitter, Operand[]> emit)
    {
        var e = Emitter.ForEagerCall();
        emit(e, Array.ConvertAll(inputs, input => e.Source(input.DType, input.Layout)));
        using Region.WriteScope write = inputs[0].Region.Write();
        Execute(e, Regions(e, inputs), 0);
    }

    private static bool SameElements(Value a, Value b) => a.Address == b.Address && a.Spec == b.Spec && a.Layout.IsContiguous;

    private static Region?[] Regions(Emitter e, Value[] sources)
    {
        var regions = new Region?[e.Slots.Count];
        for (int slot = 0; slot < sources.Length; slot++)
        {
            regions[slot] = sources[slot].Region;
        }

        return regions;
    }

    /// <summary>Slots without a region are temporaries, which go straight back to the pool. One slot may start at an offset.</summary>
    private static void Execute(Emitter e, Region?[] regions, int shifted, long offset = 0)
    {
        if (e.Steps.Count == 0)
        {
            return;
        }

        var temporaries = new Lease?[regions.Length];
        try
        {
            Execute(e, regions, temporaries, shifted, offset);
        }
        finally
        {
            foreach (Lease? temporary in temporaries)
            {
                temporary?.End();
            }
        }
    }

    private static void Execute(Emitter e, Region?[] regions, Lease?[] temporaries, int shifted, long offset)
    {
        fixed (byte** slots = new byte*[regions.Length])
        {
            for (int slot = 0; slot < regions.Length; slot++)
            {
                if (regions[slot] is { } region)
                {
                    slots[slot] = region.Address;
                    continue;
                }

                Lease temporary = Pool.Take(e.Slots[slot]);
                temporaries[slot] = temporary;
                slots[slot] = temporary.Address;
            }

            slots[shifted] += offset;
            foreach (Step step in e.Steps)
            {
                step.Run(slots);
            }
        }

        GC.KeepAlive(regions);
    }
}
