// What TraceEvent's two thread-time computers make of a trace.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Stacks;
using System.Text.RegularExpressions;

static class ThreadTimeView
{
    record Span(string Process, int Tid, List<string> Frames, double Ms);

    // PerfView's Thread Time view, summed for each thread.
    public static void Print(TraceLog log)
    {
        foreach (var thread in Spans(log, "perfview").GroupBy(span => (span.Process, span.Tid)))
        {
            double Sum(string leaf) => thread.Where(span => span.Frames[0] == leaf).Sum(span => span.Ms);
            Output.Print(new { process = thread.Key.Process, tid = thread.Key.Tid, cpuMs = Sum("CPU_TIME"), blockedMs = Sum("BLOCKED_TIME") });
        }
    }

    // That view's stacks, and those behind dotnet-trace, root first. Stacks without any time are left out.
    public static void PrintStacks(TraceLog log)
    {
        foreach (string computer in new[] { "perfview", "dotnet-trace" })
            foreach (var stack in Spans(log, computer).Where(span => span.Ms != 0)
                .GroupBy(span => (span.Tid, Text: string.Join(";", Enumerable.Reverse(span.Frames)))))
                Output.Print(new { computer, tid = stack.Key.Tid, stack = stack.Key.Text, ms = stack.Sum(span => span.Ms), leastMs = stack.Min(span => span.Ms) });
    }

    static List<Span> Spans(TraceLog log, string computer)
    {
        using var reader = new SymbolReader(TextWriter.Null, "");
        var source = new MutableTraceEventStackSource(log);
#pragma warning disable CS0618 // The computer is marked obsolete to say that it is experimental.
        if (computer == "perfview")
            new ThreadTimeStackComputer(log, reader).GenerateThreadTimeStacks(source);
        else
            new SampleProfilerThreadTimeComputer(log, reader).GenerateThreadTimeStacks(source);
#pragma warning restore CS0618

        var spans = new List<Span>();
        source.ForEach(sample =>
        {
            var frames = new List<string>();
            for (var s = sample.StackIndex; s != StackSourceCallStackIndex.Invalid; s = source.GetCallerIndex(s))
                frames.Add(source.GetFrameName(source.GetFrameIndex(s), false));
            Match thread = frames.Select(f => Regex.Match(f, @"^Thread \((\d+)\)")).LastOrDefault(m => m.Success);
            if (thread != null)
                spans.Add(new Span(frames[^1], int.Parse(thread.Groups[1].Value), frames, sample.Metric));
        });
        return spans;
    }
}
