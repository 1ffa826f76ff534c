namespace NDNet.Cpu;

/// <summary>Steps that will run as one loop, in the place of the last of them.</summary>
internal sealed class FusedGroup
{
    /// <summary>Limits the buffers of one loop, and the inputs that must stay alive until it runs.</summary>
    private const int MaxSteps = 48, MaxArrays = 16;

    /// <summary>Rows are shared out whole, so work that repays threads needs enough of them.</summary>
    private const long FewRows = 8, WorthThreads = 1 << 16;

    /// <summary>Its inputs that are no scalars, less those that it makes itself.</summary>
    private int _arrays;

    /// <param name="step">Its only step so far.</param>
    /// <param name="position">Where that stands in the plan.</param>
    /// <param name="deadline">The next step that writes to any of its operands.</param>
    public FusedGroup(FusibleStep step, int position, int deadline)
    {
        Steps = [step];
        Position = position;
        Deadline = deadline;
        Work = step.Work;
        Product = step.Product is null ? null : step;
        foreach (Access operand in step.Operands)
        {
            _arrays += !operand.Place.IsWritten && operand.Period == 0 ? 1 : 0;
        }

        if (step.Rowwise is { } kernel)
        {
            Rows = kernel.Rows;
            for (int operand = 0; operand < step.Operands.Length; operand++)
            {
                if (kernel.Bytes(operand) < Rows * kernel.RowBytes(operand))
                {
                    ShortLastRow = (kernel.Bytes(operand), kernel.RowBytes(operand));
                }
            }
        }
    }

    /// <summary>Each after those whose results it reads.</summary>
    public List<FusibleStep> Steps { get; }

    public int Position { get; }

    /// <summary>The group cannot move to this position or past it.</summary>
    public int Deadline { get; private set; }

    /// <summary>Zero while all its steps are elementwise.</summary>
    public long Rows { get; private set; }

    /// <summary>If its row-wise step reads an input whose last row is short: the size of that input and of its other rows.</summary>
    public (long Bytes, long RowBytes)? ShortLastRow { get; }

    public long Work { get; private set; }

    /// <summary>The product of which the other steps are the epilogue, if there is one.</summary>
    public FusibleStep? Product { get; private set; }

    /// <summary>Whether a step outside has read one of its results, so that it must stay before that step.</summary>
    public bool IsClosed { get; set; }

    /// <summary>The group that took its steps over.</summary>
    public FusedGroup? Successor { get; private set; }

    /// <summary>Whether an earlier group can move here and share this one's loop, as far as the two loops go.</summary>
    public bool CanAbsorb(FusedGroup earlier)
    {
        bool canMove = !earlier.IsClosed && Position < earlier.Deadline;
        bool fits = Steps.Count + earlier.Steps.Count <= MaxSteps && _arrays + earlier._arrays <= MaxArrays;
        return canMove && fits && CanShareLoop(earlier);
    }

    /// <param name="earlier">The group whose steps come first from now on.</param>
    /// <param name="links">How many of the last step's inputs it makes.</param>
    public void Absorb(FusedGroup earlier, int links)
    {
        Steps.InsertRange(0, earlier.Steps);
        Deadline = Math.Min(Deadline, earlier.Deadline);
        Rows = Math.Max(Rows, earlier.Rows);
        Work += earlier.Work;
        Product ??= earlier.Product;
        _arrays += earlier._arrays - links;
        earlier.Successor = this;
    }

    private bool CanShareLoop(FusedGroup earlier)
    {
        long rows = Math.Max(Rows, earlier.Rows);
        if (rows == 0)
        {
            return Product is null || earlier.Product is null;
        }

        // An epilogue gets blocks of the product, which are not whole rows.
        if (Product is not null || earlier.Product is not null)
        {
            return false;
        }

        // A kernel with a short last row ends its group, and has only elementwise steps before it.
        if (earlier.ShortLastRow is not null || (ShortLastRow is not null && earlier.Rows > 0))
        {
            return false;
        }

        bool rowsAgree = Rows == 0 || earlier.Rows == 0 || Rows == earlier.Rows;
        bool keepsThreadsBusy = rows >= FewRows || Work + earlier.Work < WorthThreads;
        return rowsAgree && keepsThreadsBusy;
    }
}
