using System.Runtime.CompilerServices;

namespace Workload;

// Two methods take turns, and each allocates 60 KB a turn: one as a single array, the other as many small objects.
static class Rhythm
{
    static object kept;

    public static void Run(int turns)
    {
        for (int i = 0; i < turns; i++)
        {
            Whole();
            Pieces();
        }
    }

    // An array has a header of 24 bytes.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Whole() => kept = new byte[60_000 - 24];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Pieces()
    {
        for (int i = 0; i < 100; i++)
            kept = new char[(600 - 24) / 2];
    }
}
