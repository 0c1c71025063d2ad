using System.Runtime.CompilerServices;

namespace Workload;

// Spins under exactly `depth` frames of Recurse.
static class Deep
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms, int depth)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            Recurse(depth);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Recurse(int depth) => (depth == 1 ? Cpu.Spin(Cpu.Slice) : Recurse(depth - 1)) ^ depth;
}
