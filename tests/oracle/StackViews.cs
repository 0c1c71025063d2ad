// Views of a trace's stacks, as tab-separated lines. Frames are root first, joined by ';'.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Stacks;
using static Output;

static class StackViews
{
    public static Stack<string> Frames(TraceEvent e)
    {
        var frames = new Stack<string>();
        for (TraceCallStack s = e.CallStack(); s != null; s = s.Caller)
            frames.Push($"{OrUnknown(s.CodeAddress.ModuleName)}!{OrUnknown(s.CodeAddress.FullMethodName)}");
        return frames;
    }

    // Columns: process name, pid, frames, count, summed Value, tid.
    public static void Folded(TraceLog log, string which)
    {
        var groups = Select(log, which)
            .Select(e => (Name: OrUnknown(e.ProcessName), Pid: e.ProcessID, Tid: e.ThreadID, Frames: string.Join(';', Frames(e)), Value: Value(e)))
            .GroupBy(row => (row.Name, row.Pid, row.Tid, row.Frames), row => row.Value);
        foreach (var g in groups)
            Out.WriteLine($"{g.Key.Name}\t{g.Key.Pid}\t{g.Key.Frames}\t{g.Count()}\t{g.Sum()}\t{g.Key.Tid}");
    }

    // Columns: frames, count. The stacks are PerfView's: under a process and a thread frame, and BROKEN where it says so.
    public static void Stacks(TraceLog log, string which)
    {
        var source = new TraceEventStackSource(Select(log, which));
        var counts = new Dictionary<StackSourceCallStackIndex, long>();
        source.ForEach(sample => counts[sample.StackIndex] = counts.GetValueOrDefault(sample.StackIndex) + 1);
        foreach (var (leaf, count) in counts)
        {
            var frames = new Stack<string>();
            for (var s = leaf; s != StackSourceCallStackIndex.Invalid; s = source.GetCallerIndex(s))
                frames.Push(source.GetFrameName(source.GetFrameIndex(s), false));
            Out.WriteLine($"{string.Join(';', frames)}\t{count}");
        }
    }

    // The folded view after the reader has looked for each module's symbols in a local folder.
    public static void Resolved(TraceLog log, string folder)
    {
        using var reader = new SymbolReader(TextWriter.Null, folder) { SecurityCheck = _ => true };
        foreach (TraceModuleFile module in log.ModuleFiles)
            log.CodeAddresses.LookupSymbolsForModule(reader, module);
        Folded(log, "cpu");
    }

    static TraceEvents Select(TraceLog log, string which)
    {
        string wanted = which.Contains('/') ? which : "Universal.Events/" + which;
        return log.Events.Filter(e => FullName(e) == wanted);
    }

    static decimal Value(TraceEvent e) =>
        e.PayloadByName("Value") switch { ulong u => u, long l => l, uint u => u, int i => i, _ => 0m };
}
