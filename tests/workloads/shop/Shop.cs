// An app with a package, whose commands each do one kind of work. It prints "ready" and reads lines of "KIND MS".
// The work runs for that much of the process's CPU time, on a thread that is named after the kind.
using System.IO.Compression;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;

namespace Shop;

record Order(int Id, string Customer, double[] Prices);

class Node
{
    public Node Next;
}

class Left<T> { }

class Right<T> { }

static unsafe class Program
{
    const int ProcessClock = 2;
    static readonly Order[] orders =
        Enumerable.Range(0, 500).Select(i => new Order(i, $"customer {i}", new[] { i * 0.37, i / 7.0 })).ToArray();
    static readonly byte[] text = JsonSerializer.SerializeToUtf8Bytes(orders);
    static readonly Queue<Type> types = new(new[] { typeof(Node) });
    static readonly string spaces = $"[{new string(' ', 20_000)}]";
    static readonly object gate = new();
    static readonly byte[] block = new byte[1 << 20];
    static object kept;

    static void Main()
    {
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine()?.Split(' ') is [string kind, string ms])
        {
            Action step = StepOf(kind);
            long end = CpuMs() + int.Parse(ms);
            var thread = new Thread(() => { while (CpuMs() < end) step(); }) { Name = $"do-{kind}" };
            thread.Start();
            thread.Join();
            kept = null;
            Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
        }
    }

    static Action StepOf(string kind) => kind switch
    {
        "app" => Compute,
        "library" => Skim,
        "framework" => () => text.ToArray().AsSpan().Sort(),
        "gc" => Collect,
        "allocation" => Allocate,
        "jit" => Compile,
        "type-loading" => LoadTypes,
        "exceptions" => Throw,
        "locks" => Lock,
        "interop" => Marshalling,
        "native" => () => Compress(text),
        "kernel" => ReadZeros,
        "mixed" => Mixed,
        _ => throw new ArgumentException($"unknown kind {kind}"),
    };

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Compute()
    {
        int value = 0;
        for (int i = 0; i < 1_000_000; i++)
            value = value * 31 + i;
        block[0] = (byte)value;
    }

    static void Skim()
    {
        using var reader = new Newtonsoft.Json.JsonTextReader(new StringReader(spaces));
        while (reader.Read()) { }
    }

    static void Collect()
    {
        if (kept == null)
            for (int i = 0; i < 200_000; i++)
                kept = new Node { Next = (Node)kept };
        GC.Collect(2, GCCollectionMode.Forced, blocking: GC.CollectionCount(2) % 2 == 0);
    }

    static void Allocate()
    {
        for (int i = 0; i < 10_000; i++)
            kept = new byte[512];
    }

    static void Compile()
    {
        var method = new DynamicMethod("Sum", typeof(int), new[] { typeof(int) });
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        for (int i = 0; i < 300; i++)
        {
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(i % 2 == 0 ? OpCodes.Mul : OpCodes.Xor);
        }
        il.Emit(OpCodes.Ret);
        method.CreateDelegate<Func<int, int>>()(1);
    }

    static void LoadTypes()
    {
        for (int i = 0; i < 50; i++)
        {
            Type type = types.Dequeue();
            types.Enqueue(typeof(Left<>).MakeGenericType(type));
            types.Enqueue(typeof(Right<>).MakeGenericType(type));
        }
    }

    static void Throw()
    {
        for (int i = 0; i < 20; i++)
            try { Fail(); } catch (InvalidOperationException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Fail() => throw new InvalidOperationException();

    static void Lock()
    {
        for (int i = 0; i < 50_000; i++)
            lock (gate) { }
    }

    static void Marshalling()
    {
        for (int i = 0; i < 10_000; i++)
            abs(true);
    }

    static void ReadZeros()
    {
        using var zeros = new FileStream("/dev/zero", FileMode.Open, FileAccess.Read, FileShare.ReadWrite, 0);
        for (int i = 0; i < 20; i++)
            zeros.ReadExactly(block);
    }

    static void Compress(byte[] bytes)
    {
        using var gzip = new GZipStream(Stream.Null, CompressionLevel.Optimal);
        gzip.Write(bytes);
    }

    static void Mixed()
    {
        byte[] json = JsonSerializer.SerializeToUtf8Bytes(orders);
        kept = JsonSerializer.Deserialize<Order[]>(json);
        Compress(json);
        kept = File.ReadAllBytes(Path.Combine(AppContext.BaseDirectory, "Shop.pdb"));
    }

    static long CpuMs()
    {
        long* time = stackalloc long[2];
        clock_gettime(ProcessClock, time);
        return time[0] * 1000 + time[1] / 1_000_000;
    }

    [DllImport("libc")]
    static extern int clock_gettime(int clock, long* time);

    [DllImport("libc", SetLastError = true)]
    static extern int abs([MarshalAs(UnmanagedType.Bool)] bool value);
}
