using NDNet.Graphs;
using NDNet.Storage;

namespace NDNet.Layers;

// Gradient accumulation: one step from several batches.
internal sealed partial class StepRunner
{
    /// <summary>Each part moves running statistics and carried state on, so a step that then fails must put them back.</summary>
    private Outcome RunInParts(IEnumerable<Batch> parts, GradientAccumulator accumulator)
    {
        StateBackup? backup = null;
        StepInProgress? step = null;
        Outcome? outcome = null;
        int rows = 0;
        accumulator.Begin();
        try
        {
            foreach (Batch part in parts.Where(part => part.Rows > 0))
            {
                var found = _plans?.Known(new(part)) ?? TryTrace(part);
                if (backup is null && found?.Plan.WritesState != false)
                {
                    backup = new(_objective.Model.Inventory);
                    step = new(_objective.Model.Inventory, backup);
                }

                AddPart(found, new(part), accumulator);
                rows += part.Rows;
                TakesLoneRows = true;
            }

            if (rows == 0 && _exchange is null)
            {
                return Outcome.NoRows;
            }

            outcome = Update(rows == 0 ? null : accumulator.Finish(), rows, step is null ? null : step.Dispose);
            outcome = outcome == Outcome.NotFinite && Scores.HasNoLabels ? Outcome.NoLabels : outcome;
            return outcome.Value;
        }
        finally
        {
            if (outcome == Outcome.NoLabels)
            {
                backup?.RestoreBuffers();
            }
            else if (outcome != Outcome.Done)
            {
                backup?.Restore();
            }

            step?.Dispose();
        }
    }

    private void AddPart((StepPlan Plan, StepArrays Arrays)? found, StepBatch part, GradientAccumulator accumulator)
    {
        if (found is not var (plan, arrays))
        {
            using Ledger.DeferScope eager = Ledger.Defer(false);
            accumulator.Add(ComputeOpByOp(part.OnHost())!.Value);
            return;
        }

        using Workspace workspace = plan.BorrowWorkspace();
        plan.Bind(workspace, arrays, accumulator);
        RunAndScore(plan, workspace, arrays, part);
        plan.Commit(workspace, arrays);
        accumulator.EndPart(arrays.Slots, plan.WithGradient(arrays));
    }
}
