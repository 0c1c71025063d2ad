using System.Runtime.CompilerServices;

namespace Workload;

// Methods that use the CPU themselves, so that they head a list by exclusive time. Major uses three times as much as
// Minor. Tests find the source lines by their comments.
static class Hot
{
    const int NapMs = 40;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Major(9 * Cpu.Slice); // calls Major
            Minor(3 * Cpu.Slice); // calls Minor
        }
    }

    // A reader that gives a sleep to the sample before it ranks Minor first.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void WithNaps(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
        {
            Major(9 * Cpu.Slice);
            Minor(3 * Cpu.Slice);
            Thread.Sleep(NapMs);
        }
    }

    // Both start unoptimized, so each runs as more than one piece of code.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Major(int turns)
    {
        int value = turns;
        for (int i = 0; i < turns / 3; i++) value = value * 31 + i; // a third of Major
        for (int i = 0; i < turns / 3 * 2; i++) value = value * 31 + i; // two thirds of Major
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Minor(int turns)
    {
        int value = turns;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // all of Minor
        return value;
    }
}
