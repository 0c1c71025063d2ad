// Prints what the runtime calls each precompiled method that it starts to use:
// file, offset of the mapping, offset of the method, type, name, signature.
using System.Diagnostics.Tracing;
using System.Text.Json;
using System.Text.RegularExpressions;

class EntryPoints : EventListener
{
    const long GcKeyword = 0x1, CompilationDiagnosticKeyword = 0x2000000000;
    static readonly List<(ulong Address, string Name)> methods = new();
    static readonly ManualResetEventSlim collected = new();

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Informational, (EventKeywords)(GcKeyword | CompilationDiagnosticKeyword));
    }

    protected override void OnEventWritten(EventWrittenEventArgs e)
    {
        if (e.EventName.StartsWith("GCEnd"))
            collected.Set();
        else if (e.EventName == "R2RGetEntryPoint" && !collected.IsSet && (ulong)e.Payload[4] != 0)
            methods.Add(((ulong)e.Payload[4], $"{e.Payload[1]}\t{e.Payload[2]}\t{e.Payload[3]}"));
    }

    public static void Print(Action work)
    {
        using var listener = new EntryPoints();
        work();
        Regex.IsMatch(JsonSerializer.Serialize(new { Text = "a", Numbers = new[] { 1.5, 2 } }), "[a-z]+\\d");
        GC.Collect(); // Its event follows all the others.
        collected.Wait();
        foreach (string line in File.ReadAllLines("/proc/self/maps"))
        {
            string[] fields = line.Split(' ', 6, StringSplitOptions.RemoveEmptyEntries);
            ulong[] range = fields[0].Split('-').Select(text => Convert.ToUInt64(text, 16)).ToArray();
            ulong offset = Convert.ToUInt64(fields[2], 16);
            foreach (var (address, name) in methods.Where(m => m.Address >= range[0] && m.Address < range[1]))
                Console.WriteLine($"{fields[5].Trim()}\t{offset}\t{address - range[0] + offset}\t{name}");
        }
    }
}
