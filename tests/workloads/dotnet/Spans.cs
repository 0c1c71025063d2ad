using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Workload;

// Jobs that overlap and change threads. Each has a span "fetch" that awaits, and a span "crunch" that spins.
static class Spans
{
    static readonly ActivitySource Jobs = new("Depot.Jobs"), Steps = new("Depot.Steps"), Other = new("Yard");

    // Every fourth job fails. The laps are the CPU time of "crunch" and "pack", and the durations of "fetch" and "job".
    public static void Run(int count, int fetchMs, int crunchMs)
    {
        using (Jobs.StartActivity("batch"))
            Task.WaitAll(Enumerable.Range(0, count).Select(i => Task.Run(() => Job(i, fetchMs, crunchMs))).ToArray());
        Other.StartActivity("sweep")?.Dispose();
    }

    static async Task Job(int number, int fetchMs, int crunchMs)
    {
        using var job = Jobs.StartActivity("job");
        job?.SetTag("size", number % 2 == 0 ? "small" : "large");
        using (var fetch = Steps.StartActivity("fetch"))
        {
            fetch?.SetTag("db.statement", "select a from t where b = 's3cr3t'");
            fetch?.SetTag("url.full", "https://host/a?key=s3cr3t").SetTag("api.token", "s3cr3t");
            await Task.Delay(fetchMs);
            Stop(fetch);
        }
        using (Steps.StartActivity("crunch"))
        {
            await Task.Yield();
            Laps.Add("crunch", Crunch(crunchMs));
        }
        Laps.Add("pack", Pack(crunchMs / 2));
        if (number % 4 == 0)
            job?.SetStatus(ActivityStatusCode.Error, "planted");
        Stop(job);
    }

    static void Stop(Activity span)
    {
        span?.Stop();
        if (span != null)
            Laps.Add(span.OperationName, span.Duration.Ticks * 100);
    }

    public static void Flood(int count)
    {
        for (int i = 0; i < count; i++)
            Jobs.StartActivity("tick")?.SetTag("number", i).Dispose();
    }

    // Leaves a span open.
    public static void Hang() => Task.Run(() => Jobs.StartActivity("hang")).Wait();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Crunch(int ms) => SpinNs(ms) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Pack(int ms) => SpinNs(ms) + 1;

    static long SpinNs(int ms)
    {
        long start = Cpu.ThreadNs;
        while (Cpu.ThreadNs - start < ms * 1_000_000L)
            Cpu.Spin(Cpu.Slice);
        return Cpu.ThreadNs - start;
    }
}
