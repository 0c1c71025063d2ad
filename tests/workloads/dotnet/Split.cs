using System.Runtime.CompilerServices;

namespace Workload;

// Heavy uses about three times the CPU of Light. The laps tell how much exactly.
static class Split
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Laps.Start();
            Heavy();
            Laps.End("Heavy");
            Light();
            Laps.End("Light");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Heavy() => Cpu.Spin(9 * Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Light() => Cpu.Spin(3 * Cpu.Slice) + 1;
}
