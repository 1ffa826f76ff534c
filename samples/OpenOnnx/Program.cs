// Opens an ONNX model, runs it, saves it as a model file, and verifies and runs that. It needs no native library.
using NDNet;
using NDNet.Layers;
using NDNet.Onnx;

if (args is not [string source, string target, string inputFile, string outputFile])
{
    Console.Error.WriteLine("Usage: OpenOnnx MODEL.onnx SAVED.ndnet INPUTS.npz OUTPUTS.npz");
    return 2;
}

try
{
    Layer model = OnnxFile.Load(source, new() { OnWarning = warning => Console.Error.WriteLine($"Warning: {warning}") });
    var predictor = new Predictor(model);
    Console.WriteLine($"{string.Join(", ", predictor.Inputs)} -> {string.Join(", ", predictor.Outputs)}");

    IReadOnlyDictionary<string, NDarray> named = Npz.Read(inputFile);
    NDarray[] inputs = [.. predictor.Inputs.Select(input => named.GetValueOrDefault(input.Name)
        ?? throw new ArgumentException($"{inputFile} has no array '{input.Name}'."))];
    IReadOnlyList<NDarray> outputs = predictor.RunMany(inputs);
    Npz.Write(outputFile, predictor.Outputs.Zip(outputs).ToDictionary(pair => pair.First.Name, pair => pair.Second));

    // The file gets a made-up sample, with which any machine can check that it computes the same.
    ModelFile.Save(model, target);
    Console.WriteLine($"The saved file differs from its sample by {ModelFile.Verify(target)}.");

    IReadOnlyList<NDarray> again = new Predictor(ModelFile.Load(target)).RunMany(inputs);
    bool isSame = outputs.Zip(again, (first, second) => ND.All(ND.Equal(first, second)).Item()).All(same => same);
    Console.WriteLine(isSame ? "It gives the same outputs." : "It gives other outputs.");
    return isSame ? 0 : 1;
}
catch (Exception error) when (error is IOException or InvalidDataException or ArgumentException)
{
    Console.Error.WriteLine(error.Message);
    return 2;
}
