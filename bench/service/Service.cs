// An ASP.NET Core service on the loopback interface. It prints its address and ends with its standard input.
//   /orders/DEPTH     prices an order under that many extra frames, and answers with JSON
//   /quotes/plain     prices a small order, after an await
//   /quotes/throwing  the same, and throws and catches an exception
//   /quotes/wasteful  the same as plain, and allocates 400 KB in small arrays
//   /useful           the seconds that pricing small orders has taken so far, without interruptions
//   /fixed/DEPTH/MS   repeats equal slices of work for that long, and answers with the median slice's nanoseconds
using System.Diagnostics;
using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Text.Json;

WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
WebApplication app = builder.Build();
app.MapGet("/orders/{depth}", (int depth) => Work.Under(depth, () => Work.Price(Work.OrderLines)));
app.MapGet("/quotes/plain", async () =>
{
    await Task.Yield();
    return Quotes.Price();
});
app.MapGet("/quotes/throwing", () =>
{
    try { Work.Under<int>(3, () => throw new InvalidOperationException("no discount")); }
    catch (InvalidOperationException) { }
    return Quotes.Price();
});
app.MapGet("/quotes/wasteful", () =>
{
    Work.Waste();
    return Quotes.Price();
});
app.MapGet("/useful", () => Quotes.UsefulSeconds);
app.MapGet("/fixed/{depth}/{ms}", (int depth, int ms) => Work.Under(depth, () => Work.MedianSliceNs(ms)));
await app.StartAsync();
Console.WriteLine(app.Urls.Single());
new StreamReader(Console.OpenStandardInput()).ReadToEnd();
await app.StopAsync();

record Line(string Product, string Category, int Quantity, decimal Price);
record Invoice(Dictionary<string, decimal> Totals, Line[] Dearest, long ArchivedBytes);

// A measure of the work done that keeps step with the machine's speed. The median of each batch drops the orders that a
// sample, an event, a collection or another thread interrupted.
static class Quotes
{
    static readonly long[] batch = new long[32];
    static int count;

    public static double UsefulSeconds { get; private set; }

    public static Invoice Price()
    {
        long start = Stopwatch.GetTimestamp();
        Invoice invoice = Work.Price(Work.QuoteLines);
        long ticks = Stopwatch.GetTimestamp() - start;
        lock (batch)
        {
            batch[count++] = ticks;
            if (count < batch.Length)
                return invoice;
            Array.Sort(batch);
            UsefulSeconds += (double)batch[count / 2] * count / Stopwatch.Frequency;
            count = 0;
        }
        return invoice;
    }
}

static class Work
{
    public const int OrderLines = 100, QuoteLines = 20;
    const int StepsInSlice = 400_000;
    static byte[] wasted;
    static ulong state = 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T Under<T>(int depth, Func<T> work)
    {
        T result = depth == 0 ? work() : Under(depth - 1, work);
        GC.KeepAlive(work); // Prevents a tail call.
        return result;
    }

    public static Invoice Price(int lineCount)
    {
        byte[] stored = JsonSerializer.SerializeToUtf8Bytes(Enumerable.Range(0, lineCount)
            .Select(i => new Line($"product {i}", $"category {i % 7}", 1 + i % 5, Random.Shared.Next(10_000) / 100m)));
        Line[] lines = JsonSerializer.Deserialize<Line[]>(stored);
        using var archive = new MemoryStream();
        using (var gzip = new GZipStream(archive, CompressionLevel.Fastest, leaveOpen: true))
            gzip.Write(stored);
        return new Invoice(
            lines.GroupBy(line => line.Category).ToDictionary(group => group.Key, group => group.Sum(line => line.Quantity * line.Price)),
            lines.OrderByDescending(line => line.Price).Take(10).ToArray(),
            archive.Length);
    }

    public static void Waste()
    {
        for (int i = 0; i < 200; i++)
            wasted = new byte[2000];
    }

    // Wall time, since some kernels leave interrupts out of a thread's CPU time. The median drops preempted slices.
    public static double MedianSliceNs(int ms)
    {
        var slices = new List<double>();
        for (var total = Stopwatch.StartNew(); total.ElapsedMilliseconds < ms;)
        {
            long start = Stopwatch.GetTimestamp();
            Slice();
            slices.Add((Stopwatch.GetTimestamp() - start) * 1e9 / Stopwatch.Frequency);
        }
        slices.Sort();
        return slices[slices.Count / 2];
    }

    // One chain of dependent steps, compiled once: its speed depends on neither caches nor tiering.
    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static void Slice()
    {
        ulong x = state;
        for (int i = 0; i < StepsInSlice; i++)
            x = (x ^ (x >> 29)) * 0x9E3779B97F4A7C15;
        state = x;
    }
}
