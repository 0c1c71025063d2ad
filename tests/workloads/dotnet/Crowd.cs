using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

namespace Workload;

// Events from many threads, of any size. It never waits for a recorder.
[EventSource(Name = "RecTrace-Crowd")]
sealed class Crowd : EventSource
{
    const int StackSize = 256 << 10;
    static readonly Crowd Log = new();
    static readonly List<byte[]> Kept = new();

    // Once all the threads have started, each writes Tick(n, text) `count` times. No two events have the same n.
    public static void Run(int threads, int count, int pauseMs, int length)
    {
        string text = new('x', length);
        using var start = new ManualResetEvent(false);
        var all = Enumerable.Range(0, threads).Select(index => new Thread(() =>
        {
            start.WaitOne();
            Write(index * count, count, pauseMs, text);
        }, StackSize)).ToList();
        all.ForEach(thread => thread.Start());
        start.Set();
        all.ForEach(thread => thread.Join());
    }

    // The same on this thread.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Write(int first, int count, int pauseMs, string text)
    {
        for (int i = 0; i < count; i++)
        {
            Log.Tick(first + i, text);
            if (pauseMs > 0)
                Thread.Sleep(pauseMs);
        }
    }

    public static void Keep(int megabytes)
    {
        for (int i = 0; i < megabytes; i++)
        {
            Kept.Add(new byte[1 << 20]);
            Array.Fill(Kept[^1], (byte)1);
        }
    }

    [Event(1)] public void Tick(int number, string text) => WriteEvent(1, number, text);
}
