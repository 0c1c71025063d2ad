using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Security.Cryptography;

namespace Workload;

// Work that ends in hand-written assembly: OpenSSL's SHA-512, and glibc's vfork.
static class Tools
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Hash(int ms)
    {
        var body = new byte[1 << 20];
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            SHA512.HashData(body);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void RunChildren(int count)
    {
        for (int i = 0; i < count; i++)
        {
            using var child = Process.Start("/bin/true");
            child.WaitForExit();
        }
    }
}
