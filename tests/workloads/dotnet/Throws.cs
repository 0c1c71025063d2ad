using System.Runtime.CompilerServices;

namespace Workload;

// Each way to throw has its own type of exception. Every thread throws `count` of each, all threads at once.
static class Throws
{
    static readonly Exception cached = new KeyNotFoundException("the same object each time");
    static object nothing;

    public static void Run(int threads, int count)
    {
        Task.WaitAll(Enumerable.Range(0, threads).Select(_ => Task.Run(async () =>
        {
            for (int i = 0; i < count; i++)
            {
                try { await Relay(3); } catch (TimeoutException) { }
                try { await RelayStored(); } catch (EndOfStreamException) { }
                try { Rethrow(); } catch (FormatException) { }
                try { Cached(); } catch (KeyNotFoundException) { }
                try { ThroughHelper(); } catch (ArgumentNullException) { }
                try { Fault(); } catch (NullReferenceException) { }
                try { Wrap(); } catch (ApplicationException) { }
            }
        })).ToArray());
    }

    // One throw, and a rethrow in each of four awaits.
    static async Task Relay(int depth)
    {
        await Task.Yield();
        await (depth > 0 ? Relay(depth - 1) : throw new TimeoutException());
    }

    static async Task RelayStored() => await Stored();

    // No throw statement ever sees this one.
    static async Task Stored() => await Task.FromException(new EndOfStreamException());

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Rethrow()
    {
        try { Original(); } catch (FormatException) { nothing = null; throw; }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Original() => throw new FormatException();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Cached() => throw cached;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static void ThroughHelper() => ArgumentNullException.ThrowIfNull(nothing);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    static int Fault() => nothing.GetHashCode();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Wrap()
    {
        try { throw new NotSupportedException(); } catch (NotSupportedException e) { throw new ApplicationException("wrapped", e); }
    }
}
