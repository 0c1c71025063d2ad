using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

static class Cpu
{
    // About a millisecond: long enough that reading the clock hardly shows in a profile.
    public const int Slice = 1_000_000;
    const int MonotonicClock = 1, ProcessClock = 2, ThreadClock = 3;

    public static long ProcessMs => ReadNs(ProcessClock) / 1_000_000;
    public static long ThreadMs => ReadNs(ThreadClock) / 1_000_000;
    public static long ThreadNs => ReadNs(ThreadClock);
    public static long WallMs => ReadNs(MonotonicClock) / 1_000_000;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Spin(int turns)
    {
        int value = turns;
        for (int i = 0; i < turns; i++)
            value = value * 31 + i;
        return value;
    }

    static unsafe long ReadNs(int clock)
    {
        long* time = stackalloc long[2];
        clock_gettime(clock, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [DllImport("libc")]
    static extern unsafe int clock_gettime(int clock, long* time);
}
