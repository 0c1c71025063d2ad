using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

// Works in a method that has never run before, then fills native memory so that a cgroup's limit kills the process.
static class Exhaust
{
    const int Megabyte = 1 << 20;

    public static unsafe void Run(int ms, int megabytes)
    {
        LastWords(ms);
        for (int i = 0; i < megabytes; i++)
            new Span<byte>(NativeMemory.Alloc(Megabyte), Megabyte).Fill(1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LastWords(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            Cpu.Spin(Cpu.Slice);
    }
}
