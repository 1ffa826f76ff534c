using NDNet.IO;

namespace NDNet;

/// <summary>Writes a file so that, whatever fails, the path holds either all of the old contents or all of the new.</summary>
internal static class AtomicFile
{
    /// <summary>The pauses between attempts double from 1 ms up to this, and come to a second in all.</summary>
    private const int LongestPauseMs = 512;

    public static void Write(string path, Action<Stream> write)
    {
        // Opening the old file makes sure that it may be written, which a rename would not ask.
        using FileStream? old = OpenExisting(SystemPath.ForOpening(path));
        string target = SystemPath.Target(path);
        if (old is not null && !IsRegular(old))
        {
            write(old);
        }
        else if (old is not null && SystemPath.IsDescriptor(target))
        {
            old.SetLength(0);
            write(old);
        }
        else
        {
            old?.Dispose();
            Replace(target, write);
        }
    }

    /// <summary>On Windows a file cannot be replaced while a reader, such as a virus scanner, has it open.</summary>
    public static void RetryWhileInUse(Action move)
    {
        for (int pause = 1; ; pause *= 2)
        {
            try
            {
                move();
                return;
            }
            catch (Exception error) when (pause <= LongestPauseMs
                && (SystemErrors.IsLocked(error) || (OperatingSystem.IsWindows() && error is UnauthorizedAccessException)))
            {
                Thread.Sleep(pause);
            }
        }
    }

    private static void Replace(string target, Action<Stream> write)
    {
        using var temporary = new TemporaryFile(target);
        if (!OperatingSystem.IsWindows() && File.Exists(target))
        {
            FileAccessRights.Copy(target, temporary.Stream);
        }

        temporary.Claim();
        write(temporary.Stream);
        temporary.Stream.Flush(flushToDisk: true);
        RetryWhileInUse(() => File.Move(temporary.Stream.Name, target, overwrite: true));
    }

    /// <summary>Null if there is no file, or if it is locked: .NET asks for its lock only once the system has let it in.</summary>
    private static FileStream? OpenExisting(string path)
    {
        try
        {
            return new(path, FileMode.Open, FileAccess.Write, FileShare.ReadWrite | FileShare.Delete);
        }
        catch (IOException error) when (error is FileNotFoundException || SystemErrors.IsLocked(error))
        {
            return null;
        }
    }

    /// <summary>A pipe or a device must be written to, never replaced. .NET does not name them, but neither can be resized.</summary>
    private static bool IsRegular(FileStream file)
    {
        try
        {
            if (file.CanSeek && file.Length == 0)
            {
                file.SetLength(0);
            }

            return file.CanSeek;
        }
        catch (IOException)
        {
            return false;
        }
    }
}
