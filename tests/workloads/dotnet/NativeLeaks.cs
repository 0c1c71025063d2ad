using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

// Each of three methods leaks so many megabytes, among fifty times as much that is freed. Meanwhile the runtime maps
// memory for its heap and for threads.
static class NativeLeaks
{
    const int Size = 4096;
    static readonly List<byte[]> Kept = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int megabytes)
    {
        for (int i = 0; i < megabytes * 256; i++)
        {
            for (int j = 0; j < 50; j++)
                Churn();
            ByHGlobal();
            ByLibrary();
            ByMalloc();
            if (i % 64 == 0)
            {
                Kept.Add(new byte[4 << 20]);
                new Thread(() => Thread.Sleep(Timeout.Infinite)) { IsBackground = true }.Start();
                GC.Collect();
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Churn() => Marshal.FreeHGlobal(Marshal.AllocHGlobal(Size));

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool ByHGlobal() => Marshal.AllocHGlobal(Size) != IntPtr.Zero;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool ByLibrary() => bridge_allocate(Size) != IntPtr.Zero;

    // The return address that the probe replaces is one in managed code.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static bool ByMalloc() => malloc(Size) != IntPtr.Zero;

    [DllImport("bridge")]
    static extern IntPtr bridge_allocate(int size);

    [DllImport("libc")]
    static extern IntPtr malloc(nint size);
}
