// Awaits of each kind, each in a method of its own that times it. A comment "at NAME" marks the line.
using System.Collections.Concurrent;
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Threading.Channels;

static class Awaits
{
    const int StepMs = 40;
    static readonly ConcurrentDictionary<string, StrongBox<long>> lapTicks = new();
    static readonly List<Task> kept = new();

    readonly record struct Lap(StrongBox<long> Sum, long Start) : IDisposable
    {
        public void Dispose() => Interlocked.Add(ref Sum.Value, Stopwatch.GetTimestamp() - Start);
    }

    static Lap Time([CallerMemberName] string method = "") =>
        new(lapTicks.GetOrAdd(method, _ => new()), Stopwatch.GetTimestamp());

    // A JSON object with each method's time since the last call.
    public static string TakeLaps()
    {
        string laps = string.Join(",", lapTicks.Select(lap => $"\"{lap.Key}\":{lap.Value.Value * 1000 / Stopwatch.Frequency}"));
        lapTicks.Clear();
        return "{" + laps + "}";
    }

    public static void EachKind(int turns)
    {
        Func<int, Task>[] kinds =
        {
            Nested, Gated, Piped, Pushed, Connected, Combined, Handed, Iterated, Paralleled, Signalled, Offloaded,
        };
        Task.WaitAll(kinds.Select(kind => kind(turns)).ToArray());
    }

    // A thread that is no task does this so often, a step apart.
    static void Repeat(int turns, Action action) => new Thread(() =>
    {
        for (int i = 0; i < turns; i++)
        {
            Thread.Sleep(StepMs);
            action();
        }
    }).Start();

    static async Task Nested(int turns)
    {
        for (int i = 0; i < turns; i++)
            await Middle();
    }

    static async ValueTask Middle() => await Nap();

    static async Task Nap()
    {
        using (Time())
            await Task.Delay(StepMs); // at Nap
    }

    static Task Gated(int turns)
    {
        var gate = new SemaphoreSlim(1);
        return Task.WhenAll(Enumerable.Range(0, turns).Select(_ => Pass(gate)));
    }

    static async Task Pass(SemaphoreSlim gate)
    {
        using (Time())
            await gate.WaitAsync(); // at Pass
        await Nap();
        gate.Release();
    }

    static async Task Piped(int turns)
    {
        var channel = Channel.CreateUnbounded<int>();
        Repeat(turns, () => channel.Writer.TryWrite(1));
        for (int i = 0; i < turns; i++)
            using (Time())
                await channel.Reader.ReadAsync(); // at Piped
    }

    static async Task Pushed(int turns)
    {
        var channel = Channel.CreateBounded<int>(1);
        channel.Writer.TryWrite(0);
        Repeat(turns, () => channel.Reader.ReadAsync().AsTask().Wait());
        for (int i = 0; i < turns; i++)
            await Push(channel);
    }

    static async Task Push(Channel<int> channel)
    {
        using (Time())
            await channel.Writer.WriteAsync(1); // at Push
    }

    // The reader's async methods lie between this one and the socket.
    static async Task Connected(int turns)
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        using var client = new TcpClient { NoDelay = true };
        client.Connect((IPEndPoint)listener.LocalEndpoint);
        using var reader = new StreamReader(listener.AcceptTcpClient().GetStream());
        listener.Stop();
        Repeat(turns, () => client.Client.Send(new[] { (byte)'\n' }));
        for (int i = 0; i < turns; i++)
            using (Time())
                await reader.ReadLineAsync(); // at Connected
    }

    static async Task Combined(int turns)
    {
        for (int i = 0; i < turns; i++)
            await Task.WhenAll(Nap(), Nap());
    }

    static async Task Handed(int turns)
    {
        for (int i = 0; i < turns; i++)
            await Task.Run(async () => await Nap());
    }

    static async Task Iterated(int turns)
    {
        await foreach (int _ in Numbers(turns))
            await Nap();
    }

    static async IAsyncEnumerable<int> Numbers(int turns)
    {
        for (int i = 0; i < turns; i++)
        {
            using (Time())
                await Task.Delay(StepMs); // at Numbers
            yield return i;
        }
    }

    static async Task Paralleled(int turns) =>
        await Parallel.ForEachAsync(Enumerable.Range(0, 2 * turns), new ParallelOptions { MaxDegreeOfParallelism = 2 },
                                    async (_, _) => await Nap());

    // A semaphore that counts the jobs in a queue.
    static async Task Signalled(int turns)
    {
        using var stop = new CancellationTokenSource();
        var jobs = new SemaphoreSlim(0);
        Repeat(turns, () => jobs.Release());
        for (int i = 0; i < turns; i++)
            using (Time())
                await jobs.WaitAsync(stop.Token); // at Signalled
    }

    static async Task Offloaded(int turns)
    {
        using (Time())
            await Task.Run(() => Thread.Sleep(turns * StepMs)); // at Offloaded
    }

    // Three awaits that never end, each below a caller that awaits it.
    public static void ForEver() => kept.Add(Stay());

    static async Task Stay() =>
        await Task.WhenAll(Task.Run(async () => await Sleep()), Consume(), Parallel.ForEachAsync(new[] { 1 }, Hang));

    static async Task Sleep() => await Task.Delay(TimeSpan.FromDays(1)); // at Sleep

    static async Task Consume()
    {
        await foreach (int _ in Channel.CreateUnbounded<int>().Reader.ReadAllAsync()) // at Consume
        {
        }
    }

    static async ValueTask Hang(int item, CancellationToken stop) => await new TaskCompletionSource().Task; // at Hang

    // Many short awaits, and some that outlast a window of the recording.
    public static void Flood(int ms, int loops)
    {
        long endMs = Environment.TickCount64 + ms;
        async Task Loop(Func<int, Task> step, int seed)
        {
            var random = new Random(seed);
            while (Environment.TickCount64 < endMs)
                await step(random.Next(1000));
        }
        Task.WaitAll(Enumerable.Range(0, loops).Select(i => Loop(i % 2 == 0 ? Brief : Long, i)).ToArray());
    }

    static async Task Brief(int chance)
    {
        using (Time())
            await Task.Delay(10 + chance / 100); // at Brief
    }

    static async Task Long(int chance)
    {
        using (Time())
            await Task.Delay(100 + chance); // at Long
    }

    // Each job is an async method with one await, and some computing. No other thread takes part.
    public static void Jobs(int count, int steps)
    {
        for (int i = 0; i < count; i++)
        {
            var source = new TaskCompletionSource();
            _ = Job(source.Task, steps);
            source.SetResult();
        }
    }

    static ulong computed;

    static async Task Job(Task start, int steps)
    {
        await start;
        ulong value = computed;
        for (int i = 0; i < steps; i++)
            value = value * 6364136223846793005 + (value >> 33) + 1;
        computed = value;
    }
}
