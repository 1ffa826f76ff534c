using System.Diagnostics;
using NDNet.IO;
using static NDNet.Tests.IO.Samples;

namespace NDNet.Tests.IO;

public sealed class PathTests : IDisposable
{
    private readonly DirectoryInfo _folder = Directory.CreateTempSubdirectory("ndnet-");

    public void Dispose() => _folder.Delete(recursive: true);

    [Fact]
    public void AWriteReplacesTheFileAndLeavesNothingElse()
    {
        string path = In(new string('n', 200) + ".npy");
        Npy.Write(path, Counting(100));
        Npy.Write(path, Counting(2));
        Assert.Equal([0, 1], Npy.Read<int>(path).ToArray());
        Assert.Single(_folder.GetFileSystemInfos());
    }

    [Fact]
    public void AFailedWriteKeepsTheOldFile()
    {
        string path = In("old");
        File.WriteAllText(path, "old");
        Assert.Throws<ArgumentNullException>(() => Npy.Write(path, null!));
        Assert.Throws<ArgumentException>(() => Npz.Write(path, Named("../a", Counting(1))));
        Assert.Throws<ArgumentException>(() => Safetensors.Write(path, Named("__metadata__", Counting(1))));
        Assert.Throws<ArgumentException>(() => Idx.Write(path, ND.Array<bool>([true])));
        Assert.Equal("old", File.ReadAllText(path));
        Assert.Single(_folder.GetFileSystemInfos());
    }

    [Fact]
    public void AnErrorNamesThePath()
    {
        string path = In("long.npy"), lost = In("missing/a.npy");
        File.WriteAllBytes(path, NpyOf("|u1", "(1,)", [1, 2]));
        Assert.StartsWith($"{path}: The data goes on past", Assert.Throws<InvalidDataException>(() => Npy.Read(path)).Message);
        Assert.Contains("a.npy", Assert.Throws<DirectoryNotFoundException>(() => Npy.Write(lost, Counting(1))).Message);
        Assert.Throws<FileNotFoundException>(() => Npy.Read(In("none.npy")));
    }

    [Fact]
    public void TheFirstOfSeveralArraysInAFileIsRead()
    {
        File.WriteAllBytes(In("two.npy"), [.. NpyOf("|u1", "()", [1]), .. NpyOf("|u1", "()", [2])]);
        Assert.Equal(1, Npy.Read<byte>(In("two.npy")).Item());
    }

    [Theory]
    [InlineData("labels-idx1-ubyte", 0)]
    [InlineData("labels-idx1-ubyte.gz", 0x1f)]
    public void IdxIsGzippedByItsName(string name, byte first)
    {
        Idx.Write(In(name), Counting(2));
        Assert.Equal(first, File.ReadAllBytes(In(name))[0]);
        Assert.Equal([0, 1], Idx.Read<int>(In(name)).ToArray());
    }

    [Fact]
    public void MetadataIsReadWithoutTheTensors()
    {
        File.WriteAllBytes(In("m"), SafetensorsWith("{'__metadata__':{'k':'v'},'a':{'dtype':'U8','shape':[9],'data_offsets':[0,9]}}"));
        Assert.Equal("v", Safetensors.ReadMetadata(In("m"))["k"]);
    }

    [Fact]
    public void ALockedFileIsReplaced()
    {
        Npy.Write(In("a"), Counting(1));
        if (!OperatingSystem.IsWindows())
        {
            using FileStream locked = File.Open(In("a"), FileMode.Open, FileAccess.Read, FileShare.None);
            Npy.Write(In("a"), Counting(2));
            Assert.Equal([0, 1], Npy.Read<int>(In("a")).ToArray());
        }
    }

    [Fact]
    public void RootKeepsTheOwnerAndAReaderKeepsTheOldContents()
    {
        if (OperatingSystem.IsLinux() && Environment.IsPrivilegedProcess)
        {
            Npy.Write(In("a"), Counting(1000));
            Command("chown", "3000000:54321", In("a"));
            Command("chmod", "640", In("a"));
            using FileStream reader = File.OpenRead(In("a"));
            Npy.Write(In("a"), Counting(2));
            Assert.Equal("3000000:54321 640", Command("stat", "-c", "%u:%g %a", In("a")));
            Assert.Equal(1000, Npy.Read(reader).Size);
            Assert.Equal(2, Npy.Read(In("a")).Size);
        }
    }

    [Fact]
    public void AMoveIsTriedAgainOnlyWhileTheFileIsInUse()
    {
        int attempts = 0;
        AtomicFile.RetryWhileInUse(() => FailBefore(3, new IOException("in use", SystemErrors.SharingViolation)));
        Assert.Equal(3, attempts);
        Assert.Throws<IOException>(() => AtomicFile.RetryWhileInUse(() => FailBefore(9, new IOException("disk full"))));
        Assert.Equal(4, attempts);

        void FailBefore(int attempt, IOException error) => _ = ++attempts < attempt ? throw error : 0;
    }

    [Fact]
    public void AWriteInProgressIsNotTakenForALeftover()
    {
        AtomicFile.Write(In("a"), stream =>
        {
            Npy.Write(stream, Counting(3));
            stream.Flush();
            Npy.Write(In("a"), Counting(1));
        });
        Assert.Equal(3, Npy.Read(In("a")).Size);
    }

    private static string Command(string name, params string[] arguments)
    {
        using var process = Process.Start(new ProcessStartInfo(name, arguments) { RedirectStandardOutput = true })!;
        return process.StandardOutput.ReadToEnd().Trim();
    }

    private string In(string name) => Path.Join(_folder.FullName, name);
}
