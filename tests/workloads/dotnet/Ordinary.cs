using System.IO.Compression;
using System.Runtime.CompilerServices;
using System.Text.Json;

namespace Workload;

// What a service does all day: it serializes, compresses, and reads files. Much of that time is in stripped libraries.
static class Ordinary
{
    public record Item(int Id, string Name, decimal Price, string[] Tags);

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        string path = Path.GetTempFileName();
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            var items = Enumerable.Range(0, 500).Select(i => new Item(i, $"item {i}", i * 1.25m, new[] { $"shelf {i % 7}" })).ToList();
            using (var packer = new GZipStream(File.Create(path), CompressionLevel.Optimal))
                packer.Write(JsonSerializer.SerializeToUtf8Bytes(items));
            using var unpacker = new GZipStream(new MemoryStream(File.ReadAllBytes(path)), CompressionMode.Decompress);
            if (JsonSerializer.Deserialize<List<Item>>(unpacker).Count != items.Count)
                throw new InvalidDataException();
        }
        File.Delete(path);
    }
}
