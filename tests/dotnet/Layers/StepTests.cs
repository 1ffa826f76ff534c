using NDNet.Cpu;
using NDNet.Graphs;
using NDNet.Layers;
using static NDNet.Tests.Layers.Models;

namespace NDNet.Tests.Layers;

/// <summary>A training step as one plan, and the paths that must agree with it.</summary>
public class StepTests
{
    private static readonly NDarray X = Wave([6, 4]), Y = Labels(6);

    private static readonly Dictionary<string, Func<IEnumerable<NDarray>, Optimizer>> Optimizers = new()
    {
        ["sgd"] = all => new SGD(all, 0.1),
        ["momentum"] = all => new SGD(all, 0.1, new() { Momentum = 0.9, Dampening = 0.1, ClipNorm = 0.1, Maximize = true }),
        ["adamw"] = all => new AdamW(all, 0.1, new() { ClipNorm = 0.2, Schedule = Schedule.Exponential(0.9, Per.Step) }),
        ["amsgrad"] = all => new Adam(all, 0.1, new() { Amsgrad = true, ClipValue = 0.01 }),
        ["adamax"] = all => new Adamax(all, 0.1, new() { Maximize = true }),
        ["adagrad"] = all => new Adagrad(all, 0.1, new() { LrDecay = 0.1, InitialAccumulatorValue = 0.5 }),
        ["adadelta"] = all => new Adadelta(all, options: new() { WeightDecay = 0.1 }),
        ["rmsprop"] = all => new RMSprop(all, options: new() { Centered = true, Momentum = 0.5, ClipNorm = 100 }),
    };

    public static TheoryData<string> Kinds => [.. Optimizers.Keys];

    /// <summary>A loss of Σ parameter·x has the exact gradient x on every path, so the updates alone are compared.</summary>
    [Theory]
    [MemberData(nameof(Kinds))]
    public void EveryPathUpdatesToTheSameBits(string kind)
    {
        double[] byHand = Train((model, optimizer) => x =>
        {
            optimizer.ZeroGrad();
            model.Forward(x).Backward();
            optimizer.Step();
        });
        Assert.Equal(byHand, Train((model, optimizer) => StepsOf(new(model, (loss, _) => loss, optimizer))));
        Assert.Equal(byHand, Train((model, optimizer) => StepsOf(new(model, Untraceable, optimizer, new() { OnWarning = _ => { } }))));
        var asRank = new TrainerOptions { Communicator = new Alone() };
        Assert.Equal(byHand, Train((model, optimizer) => StepsOf(new(model, (loss, _) => loss, optimizer, asRank))));

        double[] Train(Func<Layer, Optimizer, Action<NDarray>> begin)
        {
            var model = new Weighing();
            Optimizer optimizer = Optimizers[kind](model.Parameters());
            Action<NDarray> step = begin(model, optimizer);
            for (int i = 1; i <= 5; i++)
            {
                // The parameters come to have different counts of steps.
                model.Narrow.RequiresGrad = i is not (2 or 3);
                step(Wave([1, 37], 0.1 * i));
            }

            Assert.Equal((3, 5), (optimizer.StateDict()["0.step"].Item(), optimizer.StateDict()["1.step"].Item()));
            return StateOf(model, optimizer);
        }

        static Action<NDarray> StepsOf(Trainer trainer) => x => trainer.Step(x, x);
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void AParameterOfTheOtherBranchIsLeftAlone(bool asRank)
    {
        Layer eager = new Choosing(), planned = new Choosing();
        Optimizer byHand = Optimizers["adamw"](eager.Parameters()), inPlan = Optimizers["adamw"](planned.Parameters());
        var options = new TrainerOptions { Communicator = asRank ? new Alone() : null, OnWarning = Assert.Fail };
        var trainer = new Trainer(planned, (loss, _) => loss, inPlan, options);
        foreach (int sign in (int[])[1, -1, -1, 1, -1])
        {
            NDarray x = sign * (Wave([1, 37]) + 2);
            byHand.ZeroGrad();
            eager.Forward(x).Backward();
            byHand.Step();
            trainer.Step(x, x);
        }

        Assert.Equal((2, 3), (inPlan.StateDict()["0.step"].Item(), inPlan.StateDict()["1.step"].Item()));
        Assert.Equal(StateOf(eager, byHand), StateOf(planned, inPlan));
    }

    [Fact]
    public void AStepIsOnePlanWithOneSmallOutput()
    {
        Layer model = Mlp();
        Optimizer optimizer = Optimizers["adamw"](model.Parameters());
        var backend = new Watched();
        var objective = new Objective(model, [Losses.Measured(Losses.CrossEntropy)]);
        var runner = new StepRunner(backend, objective, [optimizer], null, Assert.Fail);
        for (int step = 0; step < 3; step++)
        {
            Assert.Equal(Outcome.Done, runner.Run(new([X.Value, Y.Value], 1, null)));
            optimizer.Lr /= 2;
        }

        Graph graph = Assert.Single(backend.Graphs);
        Assert.Equal("float64 (3,)", graph.Specs[Assert.Single(graph.Outputs)].ToString());
        Assert.Equal(model.Parameters().Count, graph.Nodes.Count(node => node.Op == Ops.OptimizerOps.Adam));
    }

    [Theory]
    [InlineData("loss")]
    [InlineData("gradient")]
    [InlineData("metric")]
    public void AFailedStepChangesNothing(string fault)
    {
        Layer model = Mlp();
        Optimizer first = Optimizers["momentum"](model.Parameters().Take(2)), second = Optimizers["adamw"](model.Parameters().Skip(2));
        bool fails = false;
        var trainer = new Trainer(model, Loss, [first, second]);
        var options = new FitOptions { Epochs = 1, Metrics = [new("mine", (_, _) => fails ? throw new FormatException() : 0.0)] };
        trainer.Fit(X, Y, options);
        double[] before = StateOf(model, first, second);

        fails = true;
        Type expected = fault == "metric" ? typeof(FormatException) : typeof(NotFiniteNumberException);
        Assert.Throws(expected, () => trainer.Fit(X, Y, fault == "metric" ? options : new() { Epochs = 1 }));
        Assert.Equal(before, StateOf(model, first, second));

        NDarray Loss(NDarray prediction, NDarray target) => Losses.CrossEntropy(prediction, target) + (fails, fault) switch
        {
            (true, "loss") => double.NaN,
            (true, "gradient") => (model.Parameters()[^1] * 0).Sqrt().Sum(),
            _ => (NDarray)0.0,
        };
    }

    [Fact]
    public void AWarmStepAllocatesNothingWhileShapesAlternate()
    {
        Layer model = Mlp();
        var trainer = new Trainer(model, Losses.CrossEntropy, Optimizers["adamw"](model.Parameters()));
        (NDarray X, NDarray Y)[] batches = [.. Enumerable.Range(2, 20).Select(rows => ((NDarray)Wave([rows, 4]), (NDarray)Labels(rows)))];
        Assert.Equal(0, Allocated(() =>
        {
            foreach (var (x, y) in batches)
            {
                trainer.Step(x, y);
            }
        }));
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void StateThatIsLoadedUnderAWarmPlanIsUsed(bool byMetric)
    {
        Layer model = Mlp();
        Optimizer optimizer = Optimizers["adamw"](model.Parameters());
        var trainer = new Trainer(model, Losses.CrossEntropy, optimizer);
        trainer.Step(X, Y);
        var weights = model.StateDict().ToDictionary(entry => entry.Key, entry => entry.Value.Detach().Copy());
        IReadOnlyDictionary<string, NDarray> state = optimizer.StateDict();
        trainer.Step(X, Y);
        double[] expected = StateOf(model, optimizer);

        model.LoadStateDict(weights);
        if (byMetric)
        {
            trainer.Run(trainer.Runner([new("load", (_, _) => Load())], training: true), new([X.Value, Y.Value], 1, null));
        }
        else
        {
            _ = Load();
            trainer.Step(X, Y);
        }

        Assert.Equal(expected, StateOf(model, optimizer));

        NDarray Load()
        {
            optimizer.LoadStateDict(state);
            return 0.0;
        }
    }

    [Fact]
    public void OnePlanDoesNotMixUpTheOptimizersOfLikeParameters()
    {
        NDarray slow = Leaf(ND.Zeros([3])), fast = Leaf(ND.Zeros([3])), twin = Leaf(ND.Zeros([3])), used = slow;
        var trainer = new Trainer(new Identity(), (x, _) => (used * x).Sum(), [new SGD([slow, twin], 1), new SGD([fast], 8)]);
        foreach (NDarray parameter in (NDarray[])[slow, fast, twin, slow])
        {
            used = parameter;
            trainer.Step(ND.Ones([3]), ND.Ones([3]));
        }

        Assert.Equal((-2, -8, -1), (slow.Mean().Item(), fast.Mean().Item(), twin.Mean().Item()));
    }

    [Theory]
    [InlineData(false)]
    [InlineData(true)]
    public void StridedParametersThatShareElementsAllCount(bool compiled)
    {
        NDarray matrix = ND.Zeros([2, 2]), x = ND.Array<double>([1, 2, 4, 8], [2, 2]);
        NDarray[] views = [Leaf(matrix.Transpose()), Leaf(matrix.At(.., 1..)), Leaf(matrix.At(..))];
        var optimizer = new SGD(views, 1);
        if (compiled)
        {
            new Trainer(new Identity(), (input, _) => Loss(input), optimizer).Step(x, x);
        }
        else
        {
            Loss(x).Backward();
            optimizer.Step();
        }

        Assert.Equal([-1 - 1, -4 - 2 - 3, -2 - 4, -8 - 8 - 12], matrix.As<double>().ToArray());

        NDarray Loss(NDarray input) => (views[0] * input).Sum() + (views[1] * input).Sum() + (views[2] * input).Sum();
    }

    [Fact]
    public void UpdatingEachParameterInTurnIsOneStep()
    {
        NDarray[] parameters = [.. Enumerable.Range(0, 3000).Select(i => Leaf(ND.Zeros([i % 3])))];
        NDarray[] others = [.. parameters.Select(parameter => Leaf(ND.Zeros(parameter.Shape)))];
        Optimizer inTurn = new Adam(parameters), atOnce = new Adam(others);
        foreach (var (index, parameter) in parameters.Index())
        {
            others[index].Grad = ND.Full(parameter.Shape, index - 99.0);
            inTurn.Update(parameter, others[index].Grad!);
        }

        atOnce.Step();
        Assert.Equal(Numbers([.. others, .. atOnce.StateDict().Values]), Numbers([.. parameters, .. inTurn.StateDict().Values]));
    }

    private static Sequential Mlp()
    {
        ND.Seed(0);
        return new(new Dense(4, 5), new BatchNorm(5), new Tanh(), new Dense(5, 3));
    }

    private static NDarray Leaf(NDarray array)
    {
        array = array.Detach();
        array.RequiresGrad = true;
        return array;
    }

    private static NDarray Untraceable(NDarray loss, NDarray target) => double.IsNaN(loss.Item()) ? target : loss;

    private static double[] StateOf(Layer model, params Optimizer[] optimizers) =>
        Numbers([.. model.StateDict().Values, .. optimizers.SelectMany(optimizer => optimizer.StateDict().Values)]);

    private static double[] Numbers(NDarray[] arrays) => [.. arrays.SelectMany(array => array.Detach().AsType<double>().ToArray())];

    /// <summary>Σ parameter·x, with parameters of both dtypes, one without elements and one that the result does not depend on.</summary>
    private sealed class Weighing : Layer
    {
        private readonly NDarray _double;
        private readonly NDarray _empty;

        public Weighing()
        {
            Narrow = AddParameter("single", Wave([1, 37]));
            _double = AddParameter("double", Wave([1, 37], 0.3).AsType<double>());
            _empty = AddParameter("empty", ND.Zeros([0]));
            AddParameter("unused", ND.Ones([2]));
        }

        public NDarray Narrow { get; }

        protected override NDarray Compute(NDarray x) => (Narrow * x).Sum() + (_double * x).Sum() + _empty.Sum();
    }

    /// <summary>Σ parameter·x, with one parameter for a positive x and another for the rest.</summary>
    private sealed class Choosing : Layer
    {
        private readonly NDarray _positive;
        private readonly NDarray _negative;

        public Choosing()
        {
            _positive = AddParameter("positive", Wave([1, 37]));
            _negative = AddParameter("negative", Wave([1, 37], 0.3));
        }

        protected override NDarray Compute(NDarray x) => ND.Cond(x.Sum() > 0, () => _positive * x, () => _negative * x).Sum();
    }

    private sealed class Alone : ICommunicator
    {
        public int Rank => 0;

        public int Size => 1;

        public void Sum(NDarray buffer)
        {
        }

        public void Broadcast(NDarray buffer)
        {
        }
    }

    /// <summary>Notes each graph that is compiled.</summary>
    private sealed class Watched : Backend
    {
        public List<Graph> Graphs { get; } = [];

        public override string Name => "watched";

        public override bool Supports(Graph graph, Node node) => true;

        public override PlanCompiler CreateCompiler() => new Compiler(this);

        private sealed class Compiler(Watched backend) : PlanCompiler(backend)
        {
            protected override Plan CompileSimplified(Graph graph, Autograd.Value?[] fixedSources)
            {
                backend.Graphs.Add(graph);
                return CpuBackend.Instance.CreateCompiler().Compile(graph, fixedSources);
            }
        }
    }
}
