using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Workload;

[EventSource(Name = "RecTrace-Workload")]
sealed class Events : EventSource
{
    const int PatienceMs = 30_000;
    public static readonly Events Log = new();

    // Waits for a recorder to enable the source, then writes Numbered(i, "item i", i * 2^32, i / 2) for i from 0.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Emit(int count)
    {
        if (!SpinWait.SpinUntil(Log.IsEnabled, PatienceMs))
            throw new TimeoutException($"nobody enabled {Log.Name}");
        for (int i = 0; i < count; i++)
            Log.Numbered(i, $"item {i}", (long)i << 32, i / 2.0);
    }

    [Event(1, Level = EventLevel.Informational)]
    public void Numbered(int number, string text, long wide, double half) => WriteEvent(1, number, text, wide, half);
}
