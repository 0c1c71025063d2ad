// Views of a trace's events, processes and header, as JSON.
using System.Collections;
using System.Reflection;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using static Output;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

static class EventViews
{
    public static void Stats(TraceLog log)
    {
        var counts = new SortedDictionary<string, long>(StringComparer.Ordinal);
        foreach (TraceEvent e in log.Events)
            counts[FullName(e)] = counts.GetValueOrDefault(FullName(e)) + 1;
        Print(new
        {
            total = counts.Values.Sum(),
            lost = log.EventsLost,
            ordered = log.FirstTimeInversion == EventIndex.Invalid,
            cpus = log.NumberOfProcessors,
            durationMs = log.SessionDuration.TotalMilliseconds,
            events = counts,
            processes = log.Processes.Select(p => new
            {
                pid = p.ProcessID,
                name = p.Name,
                commandLine = p.CommandLine,
                startMs = p.StartTimeRelativeMsec,
                endMs = p.EndTimeRelativeMsec,
                cpuMs = p.CPUMSec,
                threads = p.Threads.Count(),
            }),
        });
    }

    // Through reflection, because the oldest reader lacks the property.
    public static void Header(string path)
    {
        using var source = new EventPipeEventSource(path);
        source.Process();
        Print(Property(source, "HeaderKeyValuePairs"));
    }

    public static void Modules(TraceLog log)
    {
        foreach (var process in log.Processes)
            foreach (TraceLoadedModule module in process.LoadedModules)
                Print(new
                {
                    pid = process.ProcessID,
                    name = module.Name,
                    path = module.FilePath,
                    start = $"{module.ImageBase:x}",
                    size = module.ModuleFile.ImageSize,
                    buildId = Property(Property(module.ModuleFile, "ElfInfo"), "BuildId"),
                });
    }

    static object Property(object owner, string name) =>
        owner?.GetType().GetProperty(name, BindingFlags.Public | BindingFlags.Instance)?.GetValue(owner);

    // The filter is a case-insensitive substring of "Provider/Event".
    public static void Events(TraceLog log, string filter)
    {
        foreach (TraceEvent e in log.Events.Where(e => FullName(e).Contains(filter, StringComparison.OrdinalIgnoreCase)))
        {
            var fields = new Dictionary<string, object>();
            for (int i = 0; i < e.PayloadNames.Length; i++)
            {
                try { fields[e.PayloadNames[i]] = Plain(e.PayloadValue(i)); }
                catch (Exception x) { fields[e.PayloadNames[i]] = new { error = x.GetType().Name }; }
            }
            Print(new
            {
                ms = e.TimeStampRelativeMSec,
                pid = e.ProcessID,
                tid = e.ThreadID,
                cpu = e.ProcessorNumber,
                provider = e.ProviderName,
                name = e.EventName,
                id = (int)e.ID,
                version = e.Version,
                activity = e.ActivityID == Guid.Empty ? null : e.ActivityID.ToString(),
                related = e.RelatedActivityID == Guid.Empty ? null : e.RelatedActivityID.ToString(),
                fields,
                stack = e.CallStackIndex() != CallStackIndex.Invalid,
                frames = StackViews.Frames(e),
            });
        }
    }

    public static void Gc(TraceLog log)
    {
        using TraceLogEventSource source = log.Events.GetSource();
        source.NeedLoadedDotNetRuntimes();
        source.Process();
        foreach (var process in source.Processes())
        {
            var gcs = process.LoadedDotNetRuntime()?.GC.GCs;
            if (gcs == null)
                continue;
            Print(new
            {
                pid = process.ProcessID,
                name = log.Processes.LastProcessWithID(process.ProcessID)?.Name,
                count = gcs.Count,
                byGeneration = Enumerable.Range(0, 3).Select(g => gcs.Count(gc => gc.Generation == g)),
                pauseMs = gcs.Sum(gc => gc.PauseDurationMSec),
            });
        }
    }

    // Reduces a payload value to something that serializes as plain JSON.
    static object Plain(object v) => v switch
    {
        null or string => v,
        IDictionary<string, object> d => d.ToDictionary(p => p.Key, p => Plain(p.Value)),
        IEnumerable list => list.Cast<object>().Select(Plain).ToList(),
        DateTime t => t.ToUniversalTime().ToString("O"),
        _ => v.GetType().IsPrimitive && v is not IntPtr ? v : v.ToString(),
    };
}
