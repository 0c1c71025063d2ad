// Source lines of frames, as PerfView's "Goto Source" finds them and as the trace's IL maps have them.
//
// The two differ at the first instruction of a statement. TraceEvent subtracts one from each IL offset, to blame the
// instruction that ran before the sample. That gives the line above, or line 0 at the top of a loop.
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using static Output;

static class LineView
{
    record JittedCode(int Pid, ulong Start, int Size, (int Native, int IL)[] Map);

    // For each address in a stack of a module with a PDB in the folder: its method, lines (or null) and number of stacks.
    public static void Print(TraceLog log, string path, string folder)
    {
        using var reader = new SymbolReader(TextWriter.Null, folder) { SecurityCheck = _ => true };
        var pdbs = Directory.GetFiles(folder, "*.pdb").ToDictionary(Path.GetFileNameWithoutExtension, StringComparer.OrdinalIgnoreCase);
        var counts = new Dictionary<(int Pid, string Event, CodeAddressIndex Address), int>();
        foreach (TraceEvent e in log.Events)
            for (TraceCallStack s = e.CallStack(); s != null; s = s.Caller)
                if (pdbs.ContainsKey(s.CodeAddress.ModuleName))
                {
                    var key = (e.ProcessID, FullName(e), s.CodeAddress.CodeAddressIndex);
                    counts[key] = counts.GetValueOrDefault(key) + 1;
                }

        List<JittedCode> jitted = ReadMaps(path);
        foreach (var (key, count) in counts)
        {
            TraceCodeAddress address = log.CodeAddresses[key.Address];
            SourceLocation location = address.GetSourceLine(reader);
            JittedCode code = jitted.Find(c => c.Pid == key.Pid && address.Address - c.Start < (ulong)c.Size);
            int? mappedIL = code?.Map.Where(entry => code.Start + (ulong)entry.Native <= address.Address).Select(entry => (int?)entry.IL).LastOrDefault();
            Output.Print(new
            {
                pid = key.Pid,
                @event = key.Event,
                method = address.FullMethodName,
                code = (int?)address.Method?.MethodIndex,
                file = Path.GetFileName(location?.SourceFile.BuildTimeFilePath),
                line = location?.LineNumber,
                mappedLine = mappedIL is int il
                    ? reader.OpenSymbolFile(pdbs[address.ModuleName]).SourceLocationForManagedCode((uint)address.Method.MethodToken, il)?.LineNumber
                    : null,
                steppedBack = address.ILOffset == mappedIL - 1,
                count,
            });
        }
    }

    // TraceLog keeps the maps to itself, so this reads the file again. Negative IL offsets mark prologues and the like.
    static List<JittedCode> ReadMaps(string path)
    {
        using var source = new EventPipeEventSource(path);
        var rundown = new ClrRundownTraceEventParser(source);
        var maps = new Dictionary<(int Pid, long Method), (int Native, int IL)[]>();
        var jitted = new List<JittedCode>();
        rundown.MethodILToNativeMapDCStop += e => maps[(e.ProcessID, e.MethodID)] = Enumerable.Range(0, e.CountOfMapEntries)
            .Select(i => (Native: e.NativeOffset(i), IL: e.ILOffset(i))).Where(entry => entry.IL >= 0).Order().ToArray();
        rundown.MethodDCStartVerbose += e =>
        {
            if (maps.Remove((e.ProcessID, e.MethodID), out var map))
                jitted.Add(new(e.ProcessID, e.MethodStartAddress, e.MethodSize, map));
        };
        source.Process();
        return jitted;
    }
}
