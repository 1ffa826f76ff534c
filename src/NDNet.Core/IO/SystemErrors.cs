namespace NDNet.IO;

/// <summary>The system's codes behind .NET's exceptions: errno on Unix, and on Windows an HRESULT that holds the Win32 code.</summary>
internal static class SystemErrors
{
    public const int SharingViolation = unchecked((int)0x80070020);

    private const int LockViolation = unchecked((int)0x80070021);
    private const int NoEntry = 2, AccessDenied = 13;

    public static int LinkLoop => OperatingSystem.IsLinux() ? 40 : 62;

    private static int WouldBlock => OperatingSystem.IsLinux() ? 11 : 35;

    private static int NameTooLong => OperatingSystem.IsLinux() ? 36 : OperatingSystem.IsWindows() ? 38 : 63;

    /// <summary>Whether a file could not be opened only because someone has locked it.</summary>
    public static bool IsLocked(Exception error) =>
        error is IOException && (error.HResult is SharingViolation or LockViolation || error.HResult == WouldBlock);

    /// <summary>An errno, or a Win32 code made negative. Zero if the system did not cause the error.</summary>
    public static int CodeOf(Exception error) => error switch
    {
        FileNotFoundException or DirectoryNotFoundException => NoEntry,
        PathTooLongException => NameTooLong,
        UnauthorizedAccessException => error.InnerException is IOException { HResult: > 0 and int errno } ? errno : AccessDenied,
        IOException { HResult: > 0 } => error.HResult,
        IOException when error.HResult >>> 16 == 0x8007 => -(error.HResult & 0xffff),
        _ => 0,
    };
}
