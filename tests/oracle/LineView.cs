// Source lines of frames, as PerfView's "Goto Source" finds them.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using static Output;

static class LineView
{
    // For each address in a stack of a module with a PDB in the folder: its method, line (or null) and number of stacks.
    public static void Print(TraceLog log, string folder)
    {
        using var reader = new SymbolReader(TextWriter.Null, folder) { SecurityCheck = _ => true };
        var modules = Directory.GetFiles(folder, "*.pdb").Select(Path.GetFileNameWithoutExtension).ToHashSet(StringComparer.OrdinalIgnoreCase);
        var counts = new Dictionary<(int Pid, string Event, CodeAddressIndex Address), int>();
        foreach (TraceEvent e in log.Events)
            for (TraceCallStack s = e.CallStack(); s != null; s = s.Caller)
                if (modules.Contains(s.CodeAddress.ModuleName))
                {
                    var key = (e.ProcessID, FullName(e), s.CodeAddress.CodeAddressIndex);
                    counts[key] = counts.GetValueOrDefault(key) + 1;
                }

        foreach (var (key, count) in counts)
        {
            TraceCodeAddress address = log.CodeAddresses[key.Address];
            SourceLocation location = address.GetSourceLine(reader);
            Output.Print(new
            {
                pid = key.Pid,
                @event = key.Event,
                method = address.FullMethodName,
                code = (int?)address.Method?.MethodIndex,
                file = Path.GetFileName(location?.SourceFile.BuildTimeFilePath),
                line = location?.LineNumber,
                count,
            });
        }
    }
}
