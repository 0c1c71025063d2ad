using System.Runtime.CompilerServices;

namespace Workload;

// Each method causes one kind of the runtime's own events.
static class RuntimeEvents
{
    static byte[] kept;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Collect(int count)
    {
        for (int i = 0; i < count; i++)
            GC.Collect();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Throw(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new InvalidOperationException($"planted {i}");
            }
            catch (InvalidOperationException)
            {
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Allocate(int megabytes)
    {
        for (int i = 0; i < megabytes * 1024; i++)
            kept = new byte[1024];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WaitForHandle(int count)
    {
        using var never = new ManualResetEvent(false);
        for (int i = 0; i < count; i++)
            never.WaitOne(1);
    }

    // The holder lets go only once the runtime has counted the caller's wait.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Contend(int count)
    {
        for (int i = 0; i < count; i++)
        {
            object gate = new();
            bool held = false;
            var holder = new Thread(() =>
            {
                lock (gate)
                {
                    long before = Monitor.LockContentionCount;
                    Volatile.Write(ref held, true);
                    SpinWait.SpinUntil(() => Monitor.LockContentionCount > before);
                }
            });
            holder.Start();
            SpinWait.SpinUntil(() => Volatile.Read(ref held));
            lock (gate)
                holder.Join();
        }
    }
}
