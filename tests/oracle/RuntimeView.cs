// Each collection and each compilation, as PerfView's GCStats and JITStats have them.
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

static class RuntimeView
{
    public static void Print(TraceLog log)
    {
        using TraceLogEventSource source = log.Events.GetSource();
        source.NeedLoadedDotNetRuntimes();
        source.Process();
        foreach (var process in source.Processes())
            if (process.LoadedDotNetRuntime() is { } runtime)
                Print(process.ProcessID, runtime);
    }

    static void Print(int pid, TraceLoadedDotNetRuntime runtime) => Output.Print(new
    {
        pid,
        collections = runtime.GC.GCs.Where(gc => gc.IsComplete).Select(gc => new
        {
            number = gc.Number,
            generation = gc.Generation,
            reason = gc.Reason.ToString(),
            type = gc.Type.ToString(),
            pauseMs = gc.PauseDurationMSec,
            heapBeforeBytes = Bytes(gc.HeapSizeBeforeMB),
            heapAfterBytes = Bytes(gc.HeapSizeAfterMB),
            promotedBytes = Bytes(gc.PromotedMB),
        }),
        methods = runtime.JIT.Methods.Select(method => new
        {
            name = method.MethodName,
            module = method.ModuleILPath,
            tier = method.OptimizationTier.ToString(),
            thread = method.CompilationThreadKind.ToString(),
            startMs = method.StartTimeMSec,
            timeMs = method.CompileCpuTimeMSec,
            ilBytes = method.ILSize,
            nativeBytes = method.NativeSize,
        }),
    });

    static long Bytes(double megabytes) => (long)Math.Round(megabytes * 1e6);
}
