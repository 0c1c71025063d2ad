using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Workload;

// One event of each kind that a runtime describes badly, inside two nested activities.
[EventSource(Name = "RecTrace-Kinds")]
sealed class Kinds : EventSource
{
    const int PatienceMs = 30_000;
    static readonly Kinds Log = new();
    static readonly EventSource Described = new("RecTrace-Described", EventSourceSettings.EtwSelfDescribingEventFormat);
    static readonly DateTime Moment = new(2024, 2, 29, 12, 30, 15, DateTimeKind.Utc);

    public static class Keywords
    {
        public const EventKeywords Low = (EventKeywords)0x2;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Emit()
    {
        if (!SpinWait.SpinUntil(() => Log.IsEnabled() && Described.IsEnabled(), PatienceMs))
            throw new TimeoutException($"nobody enabled {Log.Name} and {Described.Name}");
        Log.OuterStart();
        Log.InnerStart();
        Log.Flags(true, false, 7);
        Log.Dated(Moment, new Guid("00112233-4455-6677-8899-aabbccddeeff"));
        Log.Bytes(new byte[] { 1, 2, 3 });
        Log.Keyed(5);
        Described.Write("Flags", new { yes = true, no = false, after = 7 });
        Described.Write("Listed", new { numbers = new[] { 1, 2, 3 }, after = 7 });
        Described.Write("Dated", new { moment = Moment, after = 7 });
        Described.Write("Twice", new { number = 1 });
        Described.Write("Twice", new { text = "two" });
        Log.InnerStop();
        Log.OuterStop();
    }

    // The kernel drops a user_events record of more than 8 KB, and with the first one its metadata.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void EmitText(int length) => Log.Text(new string('x', length));

    [Event(1)] public void OuterStart() => WriteEvent(1);
    [Event(2)] public void OuterStop() => WriteEvent(2);
    [Event(3)] public void InnerStart() => WriteEvent(3);
    [Event(4)] public void InnerStop() => WriteEvent(4);
    [Event(5, Version = 3)] public void Flags(bool yes, bool no, int after) => WriteEvent(5, yes, no, after);
    [Event(6)] public void Dated(DateTime moment, Guid id) => WriteEvent(6, moment, id);
    [Event(7)] public void Bytes(byte[] bytes) => WriteEvent(7, bytes);
    [Event(8, Keywords = Keywords.Low)] public void Keyed(int number) => WriteEvent(8, number);
    [Event(9)] public void Text(string text) => WriteEvent(9, text);
}
