// What PerfView's Thread Time view computes, summed for each thread.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Stacks;
using System.Text.RegularExpressions;

static class ThreadTimeView
{
    public static void Print(TraceLog log)
    {
        using var reader = new SymbolReader(TextWriter.Null, "");
        var source = new MutableTraceEventStackSource(log);
#pragma warning disable CS0618 // The computer is marked obsolete to say that it is experimental.
        new ThreadTimeStackComputer(log, reader).GenerateThreadTimeStacks(source);
#pragma warning restore CS0618

        var spans = new List<(string Process, int Tid, string Leaf, double Ms)>();
        source.ForEach(sample =>
        {
            var frames = new List<string>();
            for (var s = sample.StackIndex; s != StackSourceCallStackIndex.Invalid; s = source.GetCallerIndex(s))
                frames.Add(source.GetFrameName(source.GetFrameIndex(s), false));
            Match thread = frames.Select(f => Regex.Match(f, @"^Thread \((\d+)\)")).LastOrDefault(m => m.Success);
            if (thread != null)
                spans.Add((frames[^1], int.Parse(thread.Groups[1].Value), frames[0], sample.Metric));
        });
        foreach (var thread in spans.GroupBy(span => (span.Process, span.Tid)))
        {
            double Sum(string leaf) => thread.Where(span => span.Leaf == leaf).Sum(span => span.Ms);
            Output.Print(new { process = thread.Key.Process, tid = thread.Key.Tid, cpuMs = Sum("CPU_TIME"), blockedMs = Sum("BLOCKED_TIME") });
        }
    }
}
