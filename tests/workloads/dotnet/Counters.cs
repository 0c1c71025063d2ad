using System.Collections.Concurrent;
using System.Diagnostics.Tracing;

namespace Workload;

// The application's own listener to the runtime's counters, as a metrics library has.
sealed class Counters : EventListener
{
    static readonly BlockingCollection<string> Series = new();
    static Counters listener;

    public static void Listen(int ms)
    {
        listener = new Counters();
        listener.EnableEvents(EventSource.GetSources().First(source => source.Name == "System.Runtime"),
            EventLevel.Informational, EventKeywords.None,
            new Dictionary<string, string> { ["EventCounterIntervalSec"] = $"{ms / 1000.0}" });
    }

    public static void Unlisten() => listener.Dispose();

    // Waits for the next reading, and fails unless the runtime takes them at that interval.
    public static void Await(int ms)
    {
        while (Series.TryTake(out _))
            continue;
        string series = Series.Take();
        if (series != $"Interval={ms}")
            throw new InvalidOperationException($"the counters have {series}");
    }

    protected override void OnEventWritten(EventWrittenEventArgs e)
    {
        if (e.EventName == "EventCounters" && e.Payload[0] is IDictionary<string, object> counter &&
            "cpu-usage".Equals(counter["Name"]))
            Series.Add((string)counter["Series"]);
    }
}
