using NDNet.IO;

namespace NDNet.Interop;

/// <summary>Lets the library use what Python does better than .NET.</summary>
internal static class HostFacade
{
    public static void Install(PythonFunction warn, PythonFunction copyOwner, PythonFunction usersLine)
    {
        SourceLine.Host = () => usersLine.Call<object?>() as string;
        Warnings.Issued += message => warn.Call<object?>(message);
        FileAccessRights.CopyOwner = (old, file) => copyOwner.Call<bool>(old, (long)file.SafeFileHandle.DangerousGetHandle());
    }

    /// <summary>A call that is made only for the dropped handles that go with every call.</summary>
    public static void Ping()
    {
    }
}
