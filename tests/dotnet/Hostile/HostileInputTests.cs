using System.Globalization;
using System.Reflection;
using NDNet.Layers;
using NDNet.Storage;

namespace NDNet.Tests.Hostile;

/// <summary>
/// Calls every public member with fair arguments until some succeed, and then spoils those a little at a time, so that the
/// hostile ones get past the first check. The answer must be a result or one of NDNet's own refusals.
/// </summary>
public sealed class HostileInputTests : IDisposable
{
    /// <summary>The calls for each parameter of each member. Set NDNET_MUTATIONS for a longer search.</summary>
    private static readonly int Rounds =
        int.Parse(Environment.GetEnvironmentVariable("NDNET_MUTATIONS") ?? "8", CultureInfo.InvariantCulture);

    /// <summary>Only a hang takes this long.</summary>
    private static readonly TimeSpan Patience = TimeSpan.FromMinutes(1);

    private static readonly Type[] Refusals =
    [
        typeof(ArgumentException), typeof(InvalidOperationException), typeof(InsufficientMemoryException),
        typeof(NotFiniteNumberException), typeof(KeyNotFoundException),
    ];

    private readonly (long Memory, int Threads) _before = (Pool.Limit, ND.Threads);
    private readonly Random _random = new(Rounds);
    private readonly Recipes _recipes;
    private readonly Dictionary<string, string> _faults = [];
    private readonly HashSet<string> _reached = [];
    private volatile Recipe? _running;

    public HostileInputTests()
    {
        ND.Seed(Rounds);
        _recipes = new(_random);

        // On so small a machine, whatever is large is too large, and so must be refused before any work is done.
        Pool.Limit = 1 << 20;
    }

    public void Dispose() => (Pool.Limit, ND.Threads) = _before;

    [Fact]
    public void EveryPublicMemberAnswersWithAResultOrARefusal()
    {
        // Constructors go first, and twice: some take what others make.
        Entry[] entries = [.. Entry.All()], makers = [.. entries.Where(MakesAnObject)];
        foreach (Entry entry in (Entry[])[.. makers, .. makers, .. entries.Except(makers)])
        {
            var search = new Thread(() => Search(entry)) { IsBackground = true };
            search.Start();
            for (Recipe? seen = _running; !search.Join(Patience); seen = _running)
            {
                Assert.False(ReferenceEquals(seen, _running), $"{seen?.Text} does not end.");
            }
        }

        Assert.True(_faults.Count == 0, string.Join("\n\n", _faults.Values));

        // A member that never succeeds has had only its first checks tried.
        string[] names = [.. entries.Select(entry => entry.Name).Distinct()];
        Assert.True(_reached.Count > 0.9 * names.Length, $"No call succeeded of {string.Join(", ", names.Except(_reached))}.");
    }

    private static bool MakesAnObject(Entry entry) => entry.Owner.Assembly == typeof(Layer).Assembly
        && (entry.Method is ConstructorInfo || (entry.Method is MethodInfo { IsStatic: true } made && made.ReturnType == entry.Owner));

    /// <summary>It holds a batch at a time, so any number of rows is fair, as any number of epochs is.</summary>
    private static bool IsLongEvaluation(Entry entry, object?[] arguments) => entry.Method.Name == nameof(Trainer.Evaluate)
        && arguments is [_, NDarray { Shape: [> 1 << 20, ..] } x, NDarray { Rank: > 0 } y, ..] && x.Shape[0] == y.Shape[0];

    /// <summary>What .NET itself throws, but for a null, shows that a check is missing.</summary>
    private static bool IsRefusal(Exception error) => error is ArgumentNullException || (Refusals.Contains(error.GetType())
        && error.TargetSite?.DeclaringType?.Namespace?.StartsWith("System", StringComparison.Ordinal) != true);

    /// <summary>Reaches the kernels that a call leaves for later: those of its gradient, of a plan and of an update.</summary>
    private static IEnumerable<Action> Sequels(Entry entry, object?[] arguments, object? result)
    {
        if (result is NDarray array)
        {
            yield return () => array.ToString();
        }

        if (result is NDarray { RequiresGrad: true } y)
        {
            yield return () => y.Backward(ND.Ones([], y.DType).BroadcastTo(y.Shape));
        }

        if (entry.Method.Name == nameof(Layer.Forward) && arguments is [Layer layer, NDarray[] inputs])
        {
            yield return () => layer.Backward(layer.Forward(inputs));
            yield return () => new Predictor(layer).Run(inputs);
            yield return () => new Predictor(layer).RunInto(inputs, [(NDarray)result!]);
            yield return () => new Trainer(layer, (output, _) => output.Sum(), new SGD(layer.Parameters())).Step(inputs, inputs[0]);
        }

        if (result is Optimizer optimizer && arguments[0] is NDarray[] parameters)
        {
            yield return () => optimizer.Update(parameters[0], parameters[0]);
        }

        if (result is IDisposable scope)
        {
            yield return scope.Dispose;
        }
    }

    private void Search(Entry entry)
    {
        Type[] types = entry.Parameters;
        ParameterInfo[] declared = entry.Method.GetParameters();
        int first = types.Length - declared.Length;
        List<Recipe[]> accepted = [];
        for (int tries = 0; tries < (declared.Length == 0 ? 2 : 30 * declared.Length) && accepted.Count < 4; tries++)
        {
            Try([.. types.Select((type, i) =>
                i >= first && declared[i - first] is { IsOptional: true } optional && _random.Next(4) > 0
                    ? new Recipe("default", () => optional.DefaultValue)
                    : _recipes.Draw(type, hostile: false))], hostile: false);
        }

        for (int round = 0; round < Rounds * (types.Length + (entry.Method.Name == nameof(Layer.Forward) ? 20 : 0)); round++)
        {
            Recipe[] arguments = accepted.Count > 0
                ? [.. accepted[_random.Next(accepted.Count)]]
                : Array.ConvertAll(types, type => _recipes.Draw(type, hostile: false));
            int at = _random.Next(types.Length);

            // What stands in for a span is a reference, but the member itself can never be given null.
            bool takesNull = !(at < first ? types[at] : declared[at - first].ParameterType).IsValueType && !types[at].IsValueType;
            Recipe spoiled = takesNull && _random.Next(12) == 0 ? Recipe.Null : _recipes.Draw(types[at], hostile: true);

            // Arguments that must match each other can be spoiled only together.
            bool together = _random.Next(3) == 0;
            Try(
                [.. arguments.Select((old, i) => i == at || (together && types[i] == types[at] && old.Text != "default") ? spoiled : old)],
                hostile: true);
        }

        void Try(Recipe[] arguments, bool hostile)
        {
            if ((first == 0 || arguments[0] != Recipe.Null) && Call(entry, arguments, hostile))
            {
                accepted.Add(arguments);
            }
        }
    }

    private bool Call(Entry entry, Recipe[] recipes, bool hostile)
    {
        Recipe call = _running = Recipe.Of(entry.Name, recipes, entry.Invoke);
        object?[] arguments = [];
        object? result = null;
        if (Record.Exception(() => arguments = Array.ConvertAll(recipes, recipe => recipe.Make())) is not null
            || IsLongEvaluation(entry, arguments)
            || !Succeeds(() => result = entry.Invoke(arguments)))
        {
            return false;
        }

        ND.Threads = _before.Threads;
        _reached.Add(entry.Name);
        if (MakesAnObject(entry))
        {
            _recipes.Remember(entry.Owner, call, hostile);
        }

        foreach (Action sequel in Sequels(entry, arguments, result))
        {
            _ = Succeeds(sequel);
        }

        return true;

        bool Succeeds(Action action)
        {
            long before = GC.GetAllocatedBytesForCurrentThread();
            Exception? error = Record.Exception(action);
            long bytes = GC.GetAllocatedBytesForCurrentThread() - before;
            string? fault = error is not null && !IsRefusal(error) ? string.Join('\n', error.ToString().Split('\n').Take(5))
                : bytes > 64 * Pool.Limit ? $"It took {bytes >> 20} MB without asking whether they fit."
                : null;
            if (fault is not null)
            {
                _faults.TryAdd($"{entry.Method.Name} {error?.TargetSite}", $"{call.Text}: {fault}");
            }

            return error is null;
        }
    }
}
