using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Workload;

// Managed code calls native code, which calls managed code, which throws. The library lies beside the assembly.
static unsafe class Interop
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            bridge_call(&Callback);
    }

    // On Linux an exception cannot cross a native frame, so it is caught here.
    [UnmanagedCallersOnly]
    static int Callback()
    {
        try
        {
            return Fail();
        }
        catch (InvalidOperationException)
        {
            return 0;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Fail() => throw new InvalidOperationException($"after {Cpu.Spin(Cpu.Slice / 4)}");

    [DllImport("bridge")]
    static extern int bridge_call(delegate* unmanaged<int> callback);
}
