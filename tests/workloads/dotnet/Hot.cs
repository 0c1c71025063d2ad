using System.Runtime.CompilerServices;

namespace Workload;

// Methods that use the CPU themselves, so that they head a list by exclusive time. Major uses more than Minor, and the
// laps tell how much. Tests find the source lines by their comments.
static class Hot
{
    const int NapMs = 40;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Major(6 * Cpu.Slice); // calls Major
            Minor(3 * Cpu.Slice); // calls Minor
        }
    }

    // A reader that gives a sleep to the sample before it ranks Minor first.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WithNaps(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Major(6 * Cpu.Slice);
            Minor(3 * Cpu.Slice);
            Thread.Sleep(NapMs);
        }
    }

    // Both start unoptimized, so each runs as more than one piece of code. Major's two loops have as many turns, at
    // unequal cost.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Major(int turns)
    {
        int value = turns;
        Laps.Start();
        for (int i = 0; i < turns; i++) value = value * 31 + i; // slow loop
        Laps.End("slow loop");
        for (int i = 0; i < turns; i++) value ^= i; // fast loop
        Laps.End("fast loop");
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Minor(int turns)
    {
        int value = turns;
        Laps.Start();
        for (int i = 0; i < turns; i++) value = value * 31 + i; // only loop
        Laps.End("only loop");
        return value;
    }
}
