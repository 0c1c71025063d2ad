// Work for the garbage collector and the JIT. Each argument is a command; without arguments it prints "ready" and takes
// commands from standard input. Each command answers with the runtime's own totals since the start, as a line of JSON.
using System.Linq.Expressions;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace Collector;

static class Program
{
    sealed class Node(Node next)
    {
        public readonly Node Next = next;
        public readonly byte[] Data = new byte[48];
    }

    static readonly Node[] Cache = new Node[100_000];
    static object kept;

    static void Main(string[] args)
    {
        foreach (string command in args)
            Answer(command);
        if (args.Length > 0)
            return;
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine() is string command)
            Answer(command);
    }

    static void Answer(string command)
    {
        string[] words = command.Split(' ');
        int count = int.Parse(words[1]);
        switch (words[0])
        {
            case "churn": Churn(megabytes: count); break;
            case "large": Large(megabytes: count); break;
            case "collect": Collect(count); break;
            case "background": Background(count); break;
            case "regex": CompileRegexes(count); break;
            case "expression": CompileExpressions(count); break;
            case "leak": Leaks.Run(megabytes: count); break;
            case "release": Leaks.Release(); break;
            case "orders": Collector.Cache.Add(count); break;
            case "pages": Archive.Add(count); break;
            case "sleep": Thread.Sleep(count); break;
            default: throw new ArgumentException($"unknown verb {words[0]}");
        }
        GCMemoryInfo last = GC.GetGCMemoryInfo();
        Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"isServer\":{(GCSettings.IsServerGC ? "true" : "false")}," +
            $"\"collections\":[{GC.CollectionCount(0)},{GC.CollectionCount(1)},{GC.CollectionCount(2)}]," +
            $"\"pauseMs\":{GC.GetTotalPauseDuration().TotalMilliseconds},\"allocatedBytes\":{GC.GetTotalAllocatedBytes()}," +
            $"\"heapBytes\":{last.HeapSizeBytes},\"methods\":{JitInfo.GetCompiledMethodCount()}," +
            $"\"leaked\":{Leaks.Json},\"jitMs\":{JitInfo.GetCompilationTime().TotalMilliseconds}}}");
    }

    // Each object lives until the cache has turned over, so every collection has survivors to move.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn(int megabytes)
    {
        for (long i = 0; i < megabytes * 10_000L; i++)
            Cache[i * 7919 % Cache.Length] = new Node(null); // Line: churn
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Large(int megabytes)
    {
        for (int i = 0; i < megabytes; i++)
            kept = new byte[1 << 20]; // Line: large
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Collect(int count)
    {
        for (int i = 0; i < count; i++)
            GC.Collect(); // Line: collect
    }

    // It allocates meanwhile, so that young collections can run within the background one.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Background(int count)
    {
        for (int i = 0; i < count; i++)
        {
            long before = GC.GetGCMemoryInfo(GCKind.Background).Index;
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            while (GCSettings.LatencyMode != GCLatencyMode.Batch && GC.GetGCMemoryInfo(GCKind.Background).Index == before
                   && GC.GetGCMemoryInfo(GCKind.FullBlocking).Index < GC.CollectionCount(0))
                Churn(megabytes: 1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CompileRegexes(int count)
    {
        for (int i = 0; i < count; i++)
            kept = new Regex(@"(\w+)@(\w+)\.com", RegexOptions.Compiled).Match("to ann@example.com"); // Line: regex
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CompileExpressions(int count)
    {
        ParameterExpression x = Expression.Parameter(typeof(int));
        for (int i = 0; i < count; i++)
            kept = Expression.Lambda<Func<int, int>>(Expression.Add(x, Expression.Constant(i)), x).Compile()(i); // Line: expression
    }
}
