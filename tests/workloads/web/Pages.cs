using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Microsoft.AspNetCore.Mvc;

namespace Web;

static class Work
{
    const int ThreadClock = 3;
    public static int Count;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Spin(int ms)
    {
        int value = 0;
        for (long end = CpuMs() + ms; CpuMs() < end;)
            for (int i = 0; i < 100_000; i++)
                value = value * 31 + i;
        return value;
    }

    static long CpuMs()
    {
        long[] time = new long[2];
        clock_gettime(ThreadClock, time);
        return time[0] * 1000 + time[1] / 1_000_000;
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, [Out] long[] time);
}

static class Page
{
    // Half of the work is below the method's stub, and half on the thread pool.
    public static async Task<int> RenderAsync(int ms)
    {
        int value = Work.Spin(ms / 2);
        await Task.Yield();
        return value + Work.Spin(ms / 2);
    }
}

static class Pricing
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Quote(int ms) => Work.Spin(ms) + Rebate(ms) + Rebate(ms / 2.0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Rebate(int ms) => Work.Spin(ms) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Rebate(double ms) => Work.Spin((int)ms) + 1;
}

public class ReportsController : ControllerBase
{
    // The JIT inlines this into the expression that MVC calls.
    [HttpGet("/report/{ms}")]
    public int Get(int ms) => Work.Spin(ms);
}
