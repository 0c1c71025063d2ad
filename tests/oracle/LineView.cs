// Source lines of frames, as PerfView's "Goto Source" finds them and as the recorder wrote them into the trace.
using System.Text;
using Microsoft.Diagnostics.Symbols;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.Parsers.Clr;
using static Output;

static class LineView
{
    record Run(ulong Native, int IL, int Line, string File);
    record Method(int Pid, ulong Start, ulong Size, uint Token, List<Run> Runs);

    // For each address in a stack of a module with a PDB in the folder: its method, lines (or null) and number of stacks.
    // `line` is TraceEvent's, `recordedLine` the trace's own, and `mappedLine` the PDB's for the trace's IL offset.
    public static void Print(TraceLog log, string path, string folder)
    {
        using var reader = new SymbolReader(TextWriter.Null, folder) { SecurityCheck = _ => true };
        var pdbs = Directory.GetFiles(folder, "*.pdb").ToDictionary(Path.GetFileNameWithoutExtension, StringComparer.OrdinalIgnoreCase);
        var counts = new Dictionary<(int Pid, string Event, CodeAddressIndex Address, ulong Offset, bool IsLeaf), int>();
        foreach (TraceEvent e in log.Events)
            for (TraceCallStack s = e.CallStack(); s != null; s = s.Caller)
                if (pdbs.ContainsKey(s.CodeAddress.ModuleName))
                {
                    bool isLeaf = s.CallStackIndex == e.CallStackIndex();
                    var key = (e.ProcessID, FullName(e), s.CodeAddress.CodeAddressIndex, isLeaf ? LeafOffset(e) : 0, isLeaf);
                    counts[key] = counts.GetValueOrDefault(key) + 1;
                }

        List<Method> methods = ReadMethods(path);
        foreach (var (key, count) in counts)
        {
            TraceCodeAddress address = log.CodeAddresses[key.Address];
            SourceLocation location = address.GetSourceLine(reader);
            ulong exact = address.Address + key.Offset;
            Method method = methods.Find(m => m.Pid == key.Pid && exact - m.Start < m.Size);
            Run run = method?.Runs.LastOrDefault(r => method.Start + r.Native <= exact);
            Output.Print(new
            {
                pid = key.Pid,
                @event = key.Event,
                method = address.FullMethodName,
                code = (int?)address.Method?.MethodIndex,
                leaf = key.IsLeaf,
                file = Path.GetFileName(location?.SourceFile.BuildTimeFilePath),
                line = location?.LineNumber,
                recordedFile = Path.GetFileName(run?.File),
                recordedLine = run?.Line > 0 ? run.Line : (int?)null,
                mappedLine = run == null ? null
                    : reader.OpenSymbolFile(pdbs[address.ModuleName]).SourceLocationForManagedCode(method.Token, run.IL)?.LineNumber,
                count,
            });
        }
    }

    static ulong LeafOffset(TraceEvent e)
    {
        if (FullName(e) != "Universal.Events/cpu")
            return 0;
        using var payload = new BinaryReader(new MemoryStream(e.EventData()));
        payload.Read7BitEncodedInt64();
        return payload.BaseStream.Position < payload.BaseStream.Length ? (ulong)payload.Read7BitEncodedInt64() : 0;
    }

    static int ReadChange(BinaryReader runs)
    {
        uint coded = (uint)runs.Read7BitEncodedInt64();
        return (int)(coded >> 1) ^ -(int)(coded & 1);
    }

    // As docs/trace-file.md lays RecTrace/MethodLines out. The latest rows come first.
    static List<Method> ReadMethods(string path)
    {
        using var source = new EventPipeEventSource(path);
        var methods = new List<Method>();
        var sizes = new Dictionary<(int Pid, ulong Start), ulong>();
        new ClrRundownTraceEventParser(source).MethodDCStartVerbose += e => sizes[(e.ProcessID, e.MethodStartAddress)] = (ulong)e.MethodSize;
        source.Dynamic.All += e =>
        {
            if (FullName(e) != "RecTrace/MethodLines")
                return;
            using var payload = new BinaryReader(new MemoryStream(e.EventData()));
            ulong start = payload.ReadUInt64();
            var method = new Method(e.ProcessID, start, sizes[(e.ProcessID, start)], payload.ReadUInt32(), new());
            string[] files = Encoding.UTF8.GetString(payload.ReadBytes(payload.ReadUInt16())).Split('\0')[..^1];
            payload.ReadUInt16();
            for (var run = new Run(0, 0, 0, null); payload.BaseStream.Position < payload.BaseStream.Length; method.Runs.Add(run))
            {
                run = new Run(run.Native + (ulong)payload.Read7BitEncodedInt64(), run.IL + ReadChange(payload),
                    files.Length > 0 ? run.Line + ReadChange(payload) : 0, files.FirstOrDefault());
                if (files.Length > 0)
                    payload.Read7BitEncodedInt(); // The further lines.
                if (files.Length > 1)
                    run = run with { File = files[payload.Read7BitEncodedInt()] };
            }
            methods.Insert(0, method);
        };
        source.Process();
        return methods;
    }
}
