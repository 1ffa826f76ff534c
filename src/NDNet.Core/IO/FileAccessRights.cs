using System.ComponentModel;
using System.Diagnostics;
using System.Formats.Tar;
using System.Runtime.Versioning;

namespace NDNet.IO;

/// <summary>Gives a new file the owner, the group and the permissions of the one that it is to replace.</summary>
internal static class FileAccessRights
{
    /// <summary>
    /// Gives an open file the owner and group of a path, and says whether it has them. .NET has no call for this, so a host
    /// that has one, as Python has, puts it here.
    /// </summary>
    public static Func<string, FileStream, bool> CopyOwner { get; set; } = CopyOwnerByCommand;

    [UnsupportedOSPlatform("windows")]
    public static void Copy(string old, FileStream file)
    {
        UnixFileMode mode = File.GetUnixFileMode(old);
        if (File.GetUnixFileMode(file.SafeFileHandle) != mode)
        {
            File.SetUnixFileMode(file.SafeFileHandle, mode);
        }

        if (!CopyOwner(old, file))
        {
            Warnings.Warn($"NDNet replaces '{old}' by a file of this process's user, since its owner and group could not be kept.");
        }
    }

    /// <summary>Only root may give a file away, so no other user pays for finding out whose it is.</summary>
    private static bool CopyOwnerByCommand(string old, FileStream file)
    {
        if (!Environment.IsPrivilegedProcess)
        {
            return true;
        }

        try
        {
            string owner = OwnerOf(old);
            return owner == OwnerOf(file.Name) || Chown(owner, file);
        }
        catch (Exception error) when (error is IOException or UnauthorizedAccessException or Win32Exception)
        {
            return false;
        }
    }

    /// <summary>"uid:gid". The one place where .NET shows them is the header that it writes for a file in a tar archive.</summary>
    private static string OwnerOf(string path)
    {
        using var archive = new HeadStream(1024);
        using (var writer = new TarWriter(archive, TarEntryFormat.Gnu, leaveOpen: true))
        {
            writer.WriteEntry(path, "file");
        }

        using var reader = new TarReader(archive, leaveOpen: true);
        TarEntry entry = reader.GetNextEntry()!;
        return FormattableString.Invariant($"{(uint)entry.Uid}:{(uint)entry.Gid}");
    }

    private static bool Chown(string owner, FileStream file)
    {
        // Given a bare name, .NET would look in the working directory first.
        string command = OperatingSystem.IsLinux() ? "/bin/chown" : "/usr/sbin/chown";

        // Whoever may write to the folder could put a link under the file's name, so that name is never followed.
        string[] arguments = OperatingSystem.IsLinux()
            ? [owner, FormattableString.Invariant($"/proc/{Environment.ProcessId}/fd/{file.SafeFileHandle.DangerousGetHandle()}")]
            : ["-h", owner, file.Name];
        using Process chown = Process.Start(new ProcessStartInfo(command, arguments) { RedirectStandardError = true })!;
        chown.WaitForExit();
        return chown.ExitCode == 0;
    }
}
