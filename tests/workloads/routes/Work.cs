using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using Microsoft.AspNetCore.Mvc;

namespace Routes;

// Each function takes that many milliseconds of its thread's CPU time, allocates, and throws once.
static class Work
{
    const MethodImplOptions Framed = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
    static object kept;

    [MethodImpl(Framed)] public static void Alpha(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Beta(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Calls(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Traced(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Untraced(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Job(int ms) => Burn(ms);
    [MethodImpl(Framed)] public static void Background(int ms) => Burn(ms);

    [MethodImpl(Framed)]
    public static void Hang(SemaphoreSlim hanging, SemaphoreSlim released)
    {
        hanging.Release();
        released.Wait();
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long[] time);

    static long ThreadCpuNs(long[] time)
    {
        clock_gettime(3, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [MethodImpl(Framed)]
    static void Burn(int ms)
    {
        var time = new long[2];
        long end = ThreadCpuNs(time) + ms * 1_000_000L;
        while (ThreadCpuNs(time) < end)
        {
            kept = new byte[2000];
            for (int i = 0; i < 10000; i++)
                time[0] += i;
        }
        try
        {
            throw new FormatException("planted");
        }
        catch (FormatException)
        {
        }
    }
}

[EventSource(Name = "RecTrace-Jobs")]
sealed class Jobs : EventSource
{
    static readonly Jobs Log = new();

    [Event(1)] public void ImportStart(int number) => WriteEvent(1, number);
    [Event(2)] public void ImportStop(int number) => WriteEvent(2, number);

    [NonEvent]
    public static async Task Run(int number, int ms)
    {
        Log.ImportStart(number);
        await Task.Delay(1 + number * ms);
        Work.Job(ms);
        Log.ImportStop(number);
    }
}

[Route("api/[controller]")]
public class ThingsController : ControllerBase
{
    [HttpGet("{id:int}")]
    public int Get(int id) => id;
}
