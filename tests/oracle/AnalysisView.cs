// What TraceEvent's analysis layer makes of each .NET process: the numbers behind PerfView's GCStats, JITStats,
// allocation, exception and contention views, and its start/stop activities.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

static class AnalysisView
{
    record Cause(string what, string stack, double amount);

    class Findings
    {
        public readonly List<Cause> Allocations = [], Exceptions = [], Contentions = [];
        public readonly List<object> Activities = [];
        public int WorkerStarts;
    }

    public static void Print(TraceLog log)
    {
        using TraceLogEventSource source = log.Events.GetSource();
        using var symbols = new SymbolReader(TextWriter.Null, "");
        var byPid = new Dictionary<int, Findings>();
        Findings Of(int pid) => byPid.TryGetValue(pid, out var known) ? known : byPid[pid] = new();

        source.NeedLoadedDotNetRuntimes();
        source.Clr.GCAllocationTick += e => Of(e.ProcessID).Allocations.Add(new(e.TypeName, Stack(e), e.AllocationAmount64));
        source.Clr.ExceptionStart += e => Of(e.ProcessID).Exceptions.Add(new(e.ExceptionType, Stack(e), 1));
        source.Clr.ThreadPoolWorkerThreadStart += e => Of(e.ProcessID).WorkerStarts++;
        var waiting = new Dictionary<(int, int), string>();
        source.Clr.ContentionStart += e => waiting[(e.ProcessID, e.ThreadID)] = Stack(e);
        source.Clr.ContentionStop += e =>
        {
            if (waiting.Remove((e.ProcessID, e.ThreadID), out string stack))
                Of(e.ProcessID).Contentions.Add(new(e.ContentionFlags.ToString(), stack, e.DurationNs));
        };
        var activities = new StartStopActivityComputer(source, new ActivityComputer(source, symbols));
        activities.Stop += (activity, e) => Of(activity.ProcessID).Activities.Add(new
        {
            name = activity.TaskName,
            path = activity.ActivityPathString,
            creator = activity.Creator?.TaskName,
            ms = e.TimeStampRelativeMSec - activity.StartTimeRelativeMSec,
        });
        source.Process();

        foreach (var process in source.Processes())
            if (process.LoadedDotNetRuntime() is { } runtime)
                Print(process.ProcessID, runtime, Of(process.ProcessID));
    }

    static void Print(int pid, TraceLoadedDotNetRuntime runtime, Findings findings) => Output.Print(new
    {
        pid,
        gcs = runtime.GC.GCs.Select(gc => new
        {
            number = gc.Number,
            generation = gc.Generation,
            reason = gc.Reason.ToString(),
            pauseMs = gc.PauseDurationMSec,
            heapAfterMb = gc.HeapSizeAfterMB,
        }),
        jitted = runtime.JIT.Methods.Select(m => new { name = m.MethodName, ilSize = m.ILSize, nativeSize = m.NativeSize, ms = m.CompileCpuTimeMSec }),
        allocations = Sum(findings.Allocations),
        exceptions = Sum(findings.Exceptions),
        contentions = Sum(findings.Contentions),
        workerStarts = findings.WorkerStarts,
        activities = findings.Activities,
    });

    static string Stack(TraceEvent e) => string.Join(';', StackViews.Frames(e));

    static IEnumerable<object> Sum(List<Cause> causes) => causes
        .GroupBy(cause => (cause.what, cause.stack))
        .Select(g => new { g.Key.what, g.Key.stack, count = g.Count(), amount = g.Sum(cause => cause.amount) });
}
