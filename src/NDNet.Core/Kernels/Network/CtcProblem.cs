namespace NDNet.Kernels;

/// <summary>The sizes of a CTC loss, and its complaints about the data.</summary>
/// <param name="rows">The batch size.</param>
/// <param name="steps">The length of the time axis.</param>
/// <param name="classes">With the blank.</param>
/// <param name="labels">How many each row has room for; or if they are concatenated, how many there are in all.</param>
/// <param name="isConcatenated">Whether each row's labels follow the last row's, with no padding.</param>
/// <param name="blank">The class that stands for no label.</param>
internal sealed class CtcProblem(int rows, int steps, int classes, int labels, bool isConcatenated, long blank)
{
    public int Rows => rows;

    public int Steps => steps;

    public int Classes => classes;

    public int Labels => labels;

    public bool IsConcatenated => isConcatenated;

    public long Blank => blank;

    /// <summary>The height of a row's lattice: a line for each step, one for the start, and three to work in.</summary>
    public long Lines => steps + 4L;

    /// <summary>
    /// The widths of all the lattices together. Each has a state for every label and for the blanks around them, and two cells of
    /// margin. So a row whose labels begin at s has its lattice at Lines·(2s + 3·row).
    /// </summary>
    public long Columns => 2L * labels * (isConcatenated ? 1 : rows) + 3L * rows;

    public ArgumentException BadSteps(long count) =>
        Errors.Value($"input_lengths must be from 0 to {steps}, the number of steps, got {count}.");

    public ArgumentException BadLength(long count) => isConcatenated
        ? Errors.Value($"target_lengths must not be negative, and must add up to {labels}, the length of the targets.")
        : Errors.Value($"target_lengths must be from 0 to {labels}, the width of the targets, got {count}.");

    public ArgumentException BadLabel(long label) => label == blank
        ? Errors.Value($"the targets hold the blank, {blank}. Give the blank a class of its own, which no label has.")
        : Errors.Value($"label {label} is out of range: there are {classes} classes, so labels run from 0 to {classes - 1}.");
}
