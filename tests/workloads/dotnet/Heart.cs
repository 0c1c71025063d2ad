using System.Diagnostics.Tracing;
using System.Reflection;
using System.Reflection.Emit;

namespace Workload;

// A thread that for ever does what is riskiest beside a profiler: it compiles methods with new interface call sites,
// forces collections, and writes events.
static class Heart
{
    const int PatienceMs = 30_000;
    static readonly MethodInfo CompareTo = typeof(IComparable).GetMethod(nameof(IComparable.CompareTo));
    static long beats;

    public static void Start() => new Thread(Beat) { IsBackground = true }.Start();

    public static void AwaitBeats(int count)
    {
        long goal = Volatile.Read(ref beats) + count;
        if (!SpinWait.SpinUntil(() => Volatile.Read(ref beats) >= goal, PatienceMs))
            throw new TimeoutException("the heart has stopped");
    }

    public static void AwaitSourcesOff()
    {
        if (!SpinWait.SpinUntil(() => !EventSource.GetSources().Any(source => source.IsEnabled()), PatienceMs))
            throw new TimeoutException("an event source is still enabled");
    }

    static void Beat()
    {
        for (;; Interlocked.Increment(ref beats))
        {
            var method = new DynamicMethod($"Beat{beats}", typeof(int), new[] { typeof(IComparable) });
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(OpCodes.Ldnull);
            il.Emit(OpCodes.Callvirt, CompareTo);
            il.Emit(OpCodes.Ret);
            var compare = method.CreateDelegate<Func<IComparable, int>>();
            Events.Log.Numbered(compare(1) + compare("one"), "beat", beats, 0);
            if (beats % 8 == 0)
            {
                GC.Collect();
                Thread.Sleep(1);
            }
        }
    }
}
