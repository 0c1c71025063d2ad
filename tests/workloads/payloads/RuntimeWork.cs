using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

// A little of everything that the runtime has events for.
static class RuntimeWork
{
    sealed class Finalizable
    {
        ~Finalizable() => Interlocked.Increment(ref finalized);
    }

    static int finalized;
    static readonly ConditionalWeakTable<object, object> Attached = new();

    [DllImport("libc", EntryPoint = "atoi", SetLastError = true)]
    static extern int ParseNumber(string text);

    public static void Run()
    {
        Collect();
        Load();
        Throw();
        Contend();
        ParseNumber("7");
    }

    static void Collect()
    {
        var kept = new List<byte[]>();
        for (int i = 0; i < 40; i++)
            kept.Add(new byte[i % 4 == 0 ? 100_000 : 20_000]);
        Attached.Add(kept, new Finalizable());
        GCHandle pinned = GCHandle.Alloc(kept[1], GCHandleType.Pinned);
        _ = new Finalizable();
        GC.AddMemoryPressure(1000);
        GC.RemoveMemoryPressure(1000);
        GC.Collect(1);
        GC.Collect(1);
        // Holes in the oldest generation, into which the next survivors are fitted.
        for (int i = 2; i < kept.Count; i += 2)
            kept[i] = null;
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: false);
        kept.Add(new byte[50_000]);
        GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.Collect(1, GCCollectionMode.Forced, blocking: true, compacting: true);
        GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
        GC.WaitForPendingFinalizers();
        pinned.Free();
        GC.KeepAlive(kept);
    }

    static void Load()
    {
        var context = new AssemblyLoadContext("second", isCollectible: true);
        context.LoadFromAssemblyPath(typeof(RuntimeWork).Assembly.Location);
        context.Resolving += (_, _) => null;
        AppDomain.CurrentDomain.AssemblyResolve += (_, _) => null;
        try { context.LoadFromAssemblyName(new("Absent")); }
        catch (FileNotFoundException) { }
        context.Unload();
    }

    [MethodImpl(MethodImplOptions.AggressiveOptimization)] // So that the JIT reports what it inlines.
    static void Throw()
    {
        try
        {
            try { throw new InvalidOperationException("outer", new FormatException()); }
            finally { Interlocked.Increment(ref finalized); }
        }
        catch (Exception e) when (e.InnerException != null) { }
    }

    static void Contend()
    {
        var gate = new object();
        long before = Monitor.LockContentionCount;
        Task waiter;
        lock (gate)
        {
            waiter = Task.Run(() => { lock (gate) { } });
            SpinWait.SpinUntil(() => Monitor.LockContentionCount > before);
        }
        waiter.Wait();
        using var never = new ManualResetEvent(false);
        never.WaitOne(1);
    }
}
