using NDNet.Autograd;
using NDNet.Kernels;
using NDNet.Ops;
using NDNet.Storage;

namespace NDNet.Layers;

/// <summary>The input and output that a file keeps, with which any machine can check that it computes the same.</summary>
internal static class Samples
{
    public const int MaxRows = 16;

    /// <summary>Adds an entry point's sample to the tensors.</summary>
    /// <returns>The sample's length for each dynamic axis, and the tolerance for each output.</returns>
    public static (IReadOnlyDictionary<string, int> Sizes, double[] Tolerances) Store(
        Layer model, EntryRequest request, IDictionary<string, NDarray> tensors)
    {
        (request, NDarray[] outputs) = PredictFewRows(model, request, tensors);
        foreach (var (arrays, input) in new[] { (request.Call.Arrays, true), (outputs, false) })
        {
            foreach (var (index, array) in arrays.Index())
            {
                tensors[Description.SampleName(request.Method, input, index)] = NDarray.Of(array.Value.Clone());
            }
        }

        // Another processor rounds differently, by an amount that goes with the size of the numbers and the model's precision.
        bool precise = model.Inventory.FloatType != DType.Float32;
        double[] tolerances = Array.ConvertAll(outputs, output => !output.DType.IsFloat() ? 0
            : (precise && output.DType == DType.Float64 ? 1e-10 : 1e-4) * Math.Max(1, Largest(Numbers(output))));
        if (Array.Exists(model.Inventory.Arrays, array => array.Live.Narrow is { RoundsInput: true }))
        {
            // There a last bit can also send an activation to the next integer, which in the end costs as much as rounding them does.
            NDarray[] unrounded = PredictEagerly(model, request.Call, new Unrounded(), new(model, tensors));
            tolerances = [.. tolerances.Select((usual, i) => 10 * usual + 4 * Largest(Differences(outputs[i], unrounded[i])))];
        }

        return (request.Sizes, tolerances);

        static double Largest(IEnumerable<double> numbers) => numbers.Where(double.IsFinite).Select(Math.Abs).Append(0).Max();
    }

    /// <summary>Replays every sample, and returns the largest difference.</summary>
    public static double Check(StoredModel model, bool required, Device? device = null)
    {
        using OpContext.Scope fresh = CallContext.Fresh.Enter();
        StoredEntry[] entries = Array.FindAll(model.Description.Entries, entry => entry.Tolerances is not null);
        Expect(entries.Length > 0 || !required, $"The model was saved without a sample, so there is nothing to verify it against.");
        double largest = 0;
        foreach (StoredEntry entry in entries)
        {
            NDarray[] actual;
            try
            {
                actual = Predict(model.Root, new(model.Sample(entry, inputs: true), null, entry.Name), device);
            }
            catch (Exception error) when (
                error is ArgumentException or (InvalidOperationException and not DeviceException) or InsufficientMemoryException)
            {
                throw Errors.File($"The model fails on its own sample: {error.Message}", error);
            }

            foreach (var (index, expected) in model.Sample(entry, inputs: false).Index())
            {
                Expect(
                    actual[index].Shape == expected.Shape,
                    $"Output {index} of '{entry.Name}' has shape {actual[index].Shape}, but its sample has {expected.Shape}.");
                double difference = Differences(actual[index], expected).Append(0).Max();
                bool isFloat = expected.DType.IsFloat();
                Expect(
                    difference <= entry.Tolerances![index],
                    $"Output {index} of '{entry.Name}' differs from its sample by {difference:G3}{(isFloat ? "" : " elements")}, "
                        + $"past the tolerance of {entry.Tolerances[index]:G3}.");
                largest = isFloat ? Math.Max(largest, difference) : largest;
            }
        }

        return largest;
    }

    /// <summary>Keeps a whole data set out of the file, unless the model needs every row, as when inputs index each other.</summary>
    private static (EntryRequest Sample, NDarray[] Outputs) PredictFewRows(
        Layer model, EntryRequest request, IDictionary<string, NDarray> weights)
    {
        for (int rows = MaxRows; rows > 0 && request.FirstRows(MaxRows) is not null; rows--)
        {
            EntryRequest sample = request.FirstRows(rows)!;
            if (!request.Limits.Admits(sample.Sizes))
            {
                continue;
            }

            try
            {
                return (sample, Predict(model, sample.Call, weights: weights));
            }
            catch (Exception error) when (Probes.IsModelFailure(error))
            {
                // The model may need a number of rows that divides evenly.
            }
        }

        return (request, Predict(model, request.Call, weights: weights));
    }

    /// <summary>With fixed random numbers, for a model that draws some even in evaluation.</summary>
    public static NDarray[] Predict(Layer model, Arguments inputs, Device? device = null, IDictionary<string, NDarray>? weights = null)
    {
        using Generator.Scope generator = new Generator(0).Use();
        var predictor = new Predictor(model, new() { Method = inputs.Method, Device = device ?? Device.Cpu }, weights);
        return predictor.Run(inputs, model.Inventory.IsStateful ? new(predictor, batch: null) : null);
    }

    /// <summary>As <see cref="Predict"/>, but op by op, on a snapshot, and with something that sees each op.</summary>
    public static NDarray[] PredictEagerly(Layer model, Arguments inputs, IOpInterceptor? interceptor, Snapshot snapshot)
    {
        using Generator.Scope generator = new Generator(0).Use();
        var context = new CallContext { Training = false, Snapshot = snapshot, Carries = new(), Interceptor = interceptor };
        return Array.ConvertAll(new EagerPrediction(model, inputs, context, usesThreads: false).Outputs, NDarray.Of);
    }

    private static double[] Numbers(NDarray array) => array.AsType<double>().ToArray();

    /// <summary>What a tolerance bounds: each distance between floats, but for labels and masks, how many differ.</summary>
    private static IEnumerable<double> Differences(NDarray actual, NDarray expected)
    {
        IEnumerable<double> distances = Numbers(actual).Zip(Numbers(expected), Distance);
        return expected.DType.IsFloat() ? distances : [distances.LongCount(distance => distance > 0)];
    }

    private static double Distance(double a, double b) =>
        a.Equals(b) ? 0 : double.IsNaN(a - b) ? double.PositiveInfinity : Math.Abs(a - b);

    /// <summary>Has the products with narrow weights take their inputs as they are.</summary>
    private sealed class Unrounded : IOpInterceptor
    {
        public Value[]? Apply(Op op, Attributes attributes, Value[] inputs) => attributes.Flag("round_input")
            ? Engine.Apply(op, attributes.With("round_input", false), inputs)
            : null;

        public Value Read(Value value) => value;
    }
}
