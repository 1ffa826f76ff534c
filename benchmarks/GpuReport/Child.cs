using System.Diagnostics;
using System.Text.Json.Nodes;

namespace NDNet.Benchmarks;

/// <summary>A process that speaks in lines of JSON.</summary>
internal sealed class Child : IDisposable
{
    private readonly Process _process;
    private readonly Task<string> _errors;

    public Child(string program, params string[] arguments)
    {
        _process = Process.Start(new ProcessStartInfo(program, arguments)
        {
            RedirectStandardInput = true,
            RedirectStandardOutput = true,
            RedirectStandardError = true,
        })!;
        _errors = _process.StandardError.ReadToEndAsync();
    }

    /// <summary>This program again, whether it is native or runs under dotnet.</summary>
    public static Child OfSelf(params string[] arguments) => Path.GetFileNameWithoutExtension(Environment.ProcessPath) == "dotnet"
        ? new(Environment.ProcessPath!, [Environment.GetCommandLineArgs()[0], .. arguments])
        : new(Environment.ProcessPath!, arguments);

    public void Send(JsonNode request) => _process.StandardInput.WriteLine(request.ToJsonString());

    /// <summary>The next string, list or null. Drivers print lines of their own, which are passed over.</summary>
    /// <exception cref="IOException">The process has ended. The message has its last words.</exception>
    public JsonNode? Receive()
    {
        while (_process.StandardOutput.ReadLine() is { } line)
        {
            if (line is "null" or ['"', .., '"'] or ['[', >= '0' and <= '9', .., ']'])
            {
                return JsonNode.Parse(line);
            }
        }

        // Frames are indented, and their paths may hold the user's name.
        _process.WaitForExit();
        IEnumerable<string> words = _errors.Result.Split('\n').Where(line => line is [> ' ', ..]).TakeLast(3);
        throw new IOException($"The process ended with status {_process.ExitCode}. {string.Join(' ', words)}");
    }

    public void Dispose()
    {
        _process.Kill();
        _process.WaitForExit();
        _process.Dispose();
    }
}
