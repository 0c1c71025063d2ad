using System.Runtime.CompilerServices;

namespace Workload;

// The CPU time that the main thread spends in each named part of a command. Tests compare a trace with these times,
// because the cost of a loop's turn depends on the CPU and on the code's alignment.
static class Laps
{
    static readonly Dictionary<string, long> spentNs = new();
    static long startNs;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Start() => startNs = Cpu.ThreadNs;

    // Adds the time since the last Start or End to that part.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void End(string part)
    {
        long lapNs = Cpu.ThreadNs - startNs;
        spentNs[part] = spentNs.GetValueOrDefault(part) + lapNs;
        Start();
    }

    // For a time that any thread has measured.
    public static void Add(string part, long ns)
    {
        lock (spentNs)
            spentNs[part] = spentNs.GetValueOrDefault(part) + ns;
    }

    // Returns a JSON object of each part's milliseconds, and forgets them.
    public static string TakeJson()
    {
        var members = new List<string>();
        foreach (var (part, ns) in spentNs)
            members.Add($"\"{part}\":{ns / 1_000_000}");
        spentNs.Clear();
        return $"{{{string.Join(',', members)}}}";
    }
}
