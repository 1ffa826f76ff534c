using System.Text.RegularExpressions;

namespace NDNet.IO;

/// <summary>
/// Gives a path the meaning that the system gives it. Every path from a user passes through here. .NET takes <c>a/..</c> out
/// of a path as text, as Windows does, but on Unix it is the parent of wherever <c>a</c> leads, and an error if that is no folder.
/// </summary>
internal static partial class SystemPath
{
    /// <summary>Linux's limit on the links in one path.</summary>
    private const int MaxLinks = 40;

    /// <summary>The path from the root, so that the working directory no longer matters. It looks at no file.</summary>
    public static string Anchor(string path)
    {
        ArgumentException.ThrowIfNullOrEmpty(path);

        // On Unix, a path with a lone surrogate would quietly name another file.
        Names.Checked(path, "The path");
        Require(!path.Contains('\0'), $"The path {Names.Quote(path)} holds a NUL.");
        return OperatingSystem.IsWindows() ? Path.GetFullPath(path)
            : Path.IsPathRooted(path) ? path
            : Path.Join(Directory.GetCurrentDirectory(), path);
    }

    /// <summary>A path for .NET to open. Only the links before a dot step are followed here, and the system follows the rest.</summary>
    public static string ForOpening(string path)
    {
        string anchored = Anchor(path);
        string[] steps = anchored.Split('/');
        int end = OperatingSystem.IsWindows() ? 0 : Array.FindLastIndex(steps, step => step is "." or "..") + 1;
        return end == 0 ? anchored : string.Join('/', [Walk(path, steps[..end]), .. steps[end..]]);
    }

    /// <summary>The name at the end of all links, under which the file is or would be made.</summary>
    public static string Target(string path)
    {
        string anchored = Anchor(path);
        if (!OperatingSystem.IsWindows())
        {
            return Walk(path, anchored.Split('/'));
        }

        var file = new FileInfo(anchored);
        return file.LinkTarget is null ? anchored : file.ResolveLinkTarget(returnFinalTarget: true)!.FullName;
    }

    /// <summary>Whether a <see cref="Target"/> stands for an open file, as /dev/stdout does, and not for a name in a folder.</summary>
    public static bool IsDescriptor(string target) => Descriptor().IsMatch(target);

    [GeneratedRegex(@"\A/(dev|proc/[0-9]+(/task/[0-9]+)?)/fd/[0-9]+\z")]
    private static partial Regex Descriptor();

    /// <summary>These lead straight to an open file or folder. Their text may be its path in another container.</summary>
    [GeneratedRegex(@"\A/proc/[0-9]+(/task/[0-9]+)?/(root|cwd|fd/[0-9]+)\z")]
    private static partial Regex KernelLink();

    private static string Parent(string folder)
    {
        string named = KernelLink().IsMatch(folder) ? new FileInfo(folder).LinkTarget ?? folder : folder;
        return Path.GetDirectoryName(named) ?? folder;
    }

    private static string Walk(string path, string[] steps)
    {
        var pending = new Stack<string>(Enumerable.Reverse(steps));
        string reached = "/";
        int links = 0;
        while (pending.TryPop(out string? step))
        {
            if (!Directory.Exists(reached))
            {
                throw new DirectoryNotFoundException($"The path '{path}' leads through '{reached}', which does not exist or is no folder.");
            }

            string next = step switch
            {
                "" or "." => reached,
                ".." => Parent(reached),
                _ => Path.Join(reached, step),
            };
            if (KernelLink().IsMatch(next) || new FileInfo(next).LinkTarget is not { } link)
            {
                reached = next;
                continue;
            }

            if (++links > MaxLinks)
            {
                throw new IOException($"The path '{path}' has too many levels of symbolic links.", SystemErrors.LinkLoop);
            }

            // .NET puts this character for bytes that are not UTF-8, and would go on to another file.
            if (link.Contains('\uFFFD') && !Path.Exists(Path.Combine(reached, link)))
            {
                throw new IOException($"The path '{path}' leads through the link '{next}' to a name that is not valid UTF-8.");
            }

            reached = Path.IsPathRooted(link) ? "/" : reached;
            foreach (string part in Enumerable.Reverse(link.Split('/')))
            {
                pending.Push(part);
            }
        }

        return reached;
    }
}
