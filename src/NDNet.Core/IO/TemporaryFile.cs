using System.Collections.Concurrent;
using System.IO.Hashing;
using System.Text;

namespace NDNet.IO;

/// <summary>
/// The file that a writer fills beside its target. It is locked while its writer lives, so a later writer of the same target
/// can tell what a killed one left behind, and deletes that.
/// </summary>
internal sealed class TemporaryFile : IDisposable
{
    private const string Prefix = ".ndnet-", Suffix = ".tmp";

    /// <summary>A larger folder is not listed on every write, or filling it would take quadratic time.</summary>
    private const int EntriesPerWrite = 256;

    /// <summary>A file that no lock speaks for is given up once nothing has written to it for so long.</summary>
    private static readonly TimeSpan StaleAge = TimeSpan.FromDays(1);

    /// <summary>The names of this process's files. Its own locks do not stop it.</summary>
    private static readonly ConcurrentDictionary<string, bool> Live = [];

    /// <summary>For each large folder, the writes to go before it is listed again.</summary>
    private static readonly ConcurrentDictionary<string, int> WritesUntilSweep = [];

    private readonly string _name;

    public TemporaryFile(string target)
    {
        string folder = Path.GetDirectoryName(target)!;
        string stem = $"{Prefix}{XxHash32.HashToUInt32(Encoding.UTF8.GetBytes(Path.GetFileName(target))):x8}-";
        Sweep(folder, stem);
        _name = $"{stem}{Guid.NewGuid():N}{Suffix}";
        try
        {
            Stream = new(Path.Join(folder, _name), FileMode.CreateNew, FileAccess.Write, FileShare.Read | FileShare.Delete);
        }
        catch (UnauthorizedAccessException error)
        {
            throw new UnauthorizedAccessException(
                $"'{target}' cannot be written, because no new file may be made in its folder.", error.InnerException);
        }

        Live[_name] = true;
    }

    public FileStream Stream { get; }

    /// <summary>Takes the lock, before the first byte is written. Closing any other handle to the file would release it.</summary>
    public void Claim() => TryLock(Stream);

    /// <summary>Deletes the file, unless it has been renamed.</summary>
    public void Dispose()
    {
        try
        {
            Stream.Dispose();
        }
        finally
        {
            Live.TryRemove(_name, out _);
            File.Delete(Stream.Name);
        }
    }

    private static void Sweep(string folder, string stem)
    {
        if (WritesUntilSweep.TryRemove(folder, out int writes) && writes > 1)
        {
            WritesUntilSweep[folder] = writes - 1;
            return;
        }

        int entries = 0;
        foreach (string path in Directory.EnumerateFileSystemEntries(folder, "*", new EnumerationOptions { AttributesToSkip = 0 }))
        {
            entries++;
            string name = Path.GetFileName(path);
            if (name.StartsWith(Prefix, StringComparison.Ordinal) && name.EndsWith(Suffix, StringComparison.Ordinal)
                && !Live.ContainsKey(name))
            {
                DeleteIfAbandoned(new(path), isOwn: name.StartsWith(stem, StringComparison.Ordinal));
            }
        }

        if (entries > EntriesPerWrite)
        {
            WritesUntilSweep[folder] = entries / EntriesPerWrite;
        }
    }

    private static void DeleteIfAbandoned(FileInfo file, bool isOwn)
    {
        try
        {
            // An empty file may be so new that it is not locked yet.
            if (DateTime.UtcNow - file.LastWriteTimeUtc > StaleAge || (isOwn && file.Length > 0 && IsUnlocked(file)))
            {
                file.Delete();
            }
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            // It is in use, is another user's, or has just gone. None of that concerns this write.
        }
    }

    private static bool IsUnlocked(FileInfo file)
    {
        using FileStream stream = file.Open(FileMode.Open, FileAccess.Write, FileShare.ReadWrite | FileShare.Delete);
        return TryLock(stream);
    }

    /// <summary>False if another process has the lock, or the system has no such locks. On Windows, opening was the test.</summary>
    private static bool TryLock(FileStream stream)
    {
        try
        {
            if (OperatingSystem.IsLinux())
            {
                stream.Lock(0, 1);
            }

            return OperatingSystem.IsLinux() || OperatingSystem.IsWindows();
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException)
        {
            return false;
        }
    }
}
