using NDNet.Autograd;
using NDNet.IO;
using NDNet.Kernels;
using NDNet.Layers;

namespace NDNet.Interop;

/// <summary>Lets the library use what Python does better than .NET.</summary>
internal static class HostFacade
{
    public static void Install(PythonFunction warn, PythonFunction copyOwner, PythonFunction usersLine, PythonFunction handleSignals)
    {
        LoopWatch.Poll = () =>
        {
            using OpContext.Scope fresh = CallContext.Fresh.Enter();
            handleSignals.Call<object?>();
        };
        SourceLine.Host = () => usersLine.Call<object?>() as string;
        Warnings.Issued += message => warn.Call<object?>(message);
        FileAccessRights.CopyOwner = (old, file) => copyOwner.Call<bool>(old, (long)file.SafeFileHandle.DangerousGetHandle());
    }

    /// <summary>A call that is made only for the dropped handles that go with every call.</summary>
    public static void Ping()
    {
    }
}
