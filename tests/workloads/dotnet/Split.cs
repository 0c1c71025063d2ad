using System.Runtime.CompilerServices;

namespace Workload;

// Heavy uses three times the CPU of Light.
static class Split
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Heavy();
            Light();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Heavy() => Cpu.Spin(9 * Cpu.Slice) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Light() => Cpu.Spin(3 * Cpu.Slice) + 1;
}
