using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Workload;

// Time in jitted code, precompiled framework code, a native library, the runtime and the kernel.
static class Mixed
{
    public record Order(int Id, string Customer, double[] Prices);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        Order[] orders = Enumerable.Range(0, 200).Select(i => new Order(i, $"customer {i}", new[] { i * 1.5, i / 7.0 })).ToArray();
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Compress(RoundTripJson(orders));
            ReadFiles();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static byte[] RoundTripJson(Order[] orders) =>
        JsonSerializer.SerializeToUtf8Bytes(JsonSerializer.Deserialize<Order[]>(JsonSerializer.Serialize(orders)));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compress(byte[] bytes)
    {
        using var gzip = new GZipStream(new MemoryStream(), CompressionLevel.Optimal);
        gzip.Write(bytes);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void ReadFiles()
    {
        for (int i = 0; i < 20; i++)
            File.ReadAllBytes(typeof(Mixed).Assembly.Location);
    }
}
