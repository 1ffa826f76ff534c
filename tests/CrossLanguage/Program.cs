// The C# side of tests/python/models/test_cross_language.py. The two exchange files in one folder.
using CrossLanguage;
using NDNet;
using NDNet.Layers;

Directory.SetCurrentDirectory(args[1]);
if (args[0] == "sequences")
{
    Sequences.Run();
    return;
}

if (args[0] == "chat")
{
    await Chat.RunAsync(args[2..]);
    return;
}

if (args[0] == "generate")
{
    var generator = new Predictor(ModelFile.Load("model.ndnet"));
    Npy.Write("generated.npy", generator.Generate(Npy.Read<long>("prompts.npy"), new() { MaxNewTokens = 12 }));
    return;
}

NDarray<float> x = Npy.Read<float>("x.npy");
if (args[0] == "create")
{
    var gated = new Gated();
    ModelFile.Save(gated, "model.ndnet", x[..2]);
    Npy.Write("logits.npy", new Predictor(gated).Run(x));
    return;
}

ModelFile.Verify("model.ndnet");
Layer model = ModelFile.Load("model.ndnet");
if (args[0] == "classify")
{
    var predictor = new Predictor(model);
    foreach (long best in predictor.Run(x).ArgMax(1).ToArray())
    {
        Console.WriteLine(predictor.Metadata["classes"]![(int)best]);
    }

    return;
}

if (args[0] == "new head")
{
    ND.Seed(0);
    model.Trainable = false;
    model.Replace("head", new Dense(model.StateDict()["head.weight"].Shape[1], 7));
    var tuner = new Trainer(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 1e-2));
    tuner.Fit(x, Npy.Read<long>("y.npy"), new() { Epochs = 60 });
    ModelFile.Save(model, "tuned.ndnet");
    Npy.Write("logits.npy", new Predictor(model).Run(x));
    return;
}

NDarray<float> logits = new Predictor(model).Run(x).As<float>();
Npy.Write("logits.npy", logits);

var trainer = new Trainer(model, Losses.CrossEntropy, new Adam(model.Parameters(), lr: 1e-3), new() { Seed = 7 });
double[] losses = [.. Enumerable.Range(0, 5).Select(_ => trainer.Step(x, Npy.Read<long>("y.npy")))];
Npy.Write("losses.npy", ND.Wrap(losses));
ModelFile.Save(model, "tuned.ndnet");
