using System.Text.Json.Nodes;

namespace NDNet.Benchmarks;

/// <summary>One library's process, which answers as worker.py does. If a case ends it, the next case gets a new one.</summary>
internal sealed class Side : IDisposable
{
    private readonly Func<Child> _start;
    private Child? _child;

    public Side(Func<Child> start)
    {
        _start = start;
        _child = start();
        Title = (string)_child.Receive()!;
    }

    public string Title { get; }

    /// <summary>The seconds that one run of a case takes.</summary>
    /// <exception cref="IOException">The case has failed.</exception>
    public double Measure(string task, string name, double seconds)
    {
        try
        {
            if (_child is null)
            {
                _child = _start();
                _child.Receive();
            }

            _child.Send(new JsonArray(task, seconds, new JsonArray((JsonNode)name)));
            return (double)_child.Receive()![0]!;
        }
        catch (IOException error)
        {
            Dispose();
            throw new IOException($"{Title}: {error.Message}", error);
        }
    }

    public void Dispose()
    {
        _child?.Dispose();
        _child = null;
    }
}
