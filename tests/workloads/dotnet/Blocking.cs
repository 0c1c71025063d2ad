using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

// The usual ways in which a managed thread leaves the CPU.
static class Blocking
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Sleep();
            AwaitTimer();
            RuntimeEvents.Contend(1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sleep() => Thread.Sleep(1);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitTimer() => Task.Run(async () => await Task.Delay(1)).Wait();

    [DllImport("libc")]
    static extern int sched_setaffinity(int tid, nint size, ulong[] mask);

    // The workstation collector works on the thread that asks for it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void CollectOnOneCpu(int ms, int cpu)
    {
        var mask = new ulong[cpu / 64 + 1];
        mask[^1] = 1UL << cpu % 64;
        if (sched_setaffinity(0, mask.Length * sizeof(ulong), mask) != 0)
            throw new InvalidOperationException($"cannot move to CPU {cpu}");
        object[] live = Enumerable.Range(0, 200_000).Select(_ => new object()).ToArray();
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            GC.Collect();
        GC.KeepAlive(live);
    }
}
