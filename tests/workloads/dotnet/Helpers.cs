using System.Runtime.CompilerServices;

namespace Workload;

// Loops that do next to nothing themselves, so that their time goes to one kind of the runtime's helpers or stubs.
static class Helpers
{
    const MethodImplOptions Final = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;
    const int Turns = 200_000;

    interface IVoice { int Pitch(); }
    class Bass : IVoice { public int Pitch() => 80; }
    class Tenor : IVoice { public int Pitch() => 130; }
    class Alto : IVoice { public int Pitch() => 175; }
    class Link { public object Next; }

    static readonly IVoice[] Choir = { new Bass(), new Tenor(), new Alto() };
    static readonly Func<int, int> Halve = Half;
    static readonly Link Anchor = new();

    static int Half(int n) => n / 2;

    public static void Run(int ms)
    {
        foreach (Action loop in new Action[] { Interfaces, Delegates, Stores, Objects, Arrays, Casts, Locks })
            for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
                loop();
    }

    [MethodImpl(Final)]
    static void Interfaces()
    {
        for (int i = 0; i < Turns; i++)
            foreach (IVoice voice in Choir)
                voice.Pitch();
    }

    [MethodImpl(Final)]
    static void Delegates()
    {
        for (int i = 0; i < Turns; i++)
            Halve(i);
    }

    [MethodImpl(Final)]
    static void Stores()
    {
        Link link = Anchor;
        object young = new();
        for (int i = 0; i < Turns; i++)
            link.Next = young;
    }

    [MethodImpl(Final)]
    static void Objects()
    {
        for (int i = 0; i < Turns; i++)
            GC.KeepAlive(new Link());
    }

    [MethodImpl(Final)]
    static void Arrays()
    {
        for (int i = 0; i < Turns; i++)
            GC.KeepAlive(new byte[i & 7]);
    }

    [MethodImpl(Final)]
    static void Casts()
    {
        for (int i = 0; i < Turns; i++)
            foreach (object voice in Choir)
                if (voice is IDisposable disposable)
                    disposable.Dispose();
    }

    [MethodImpl(Final)]
    static void Locks()
    {
        for (int i = 0; i < Turns; i++)
            lock (Anchor) { }
    }
}
