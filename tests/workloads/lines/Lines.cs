// Works on known lines, in each kind of method that a compiler rewrites. Tests find the lines by their comments: "hot"
// ones use the CPU, and "calls" ones lead there. Commands are arguments, or else lines of input.
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;

public static class Lines
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const int Turns = 1_000_000;
    static int sink;
    static System.Reflection.Assembly copy;

    static void Main(string[] args)
    {
        foreach (string command in args)
            Answer(command);
        if (args.Length > 0)
            return;
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine() is string command)
            Answer(command);
    }

    // "work MS", in CPU time; "copy MS" for the same in a collectible copy of this assembly; "unload" for its end;
    // "naps MS" to sleep in statements that the JIT does not tell apart; "moved N" for N calls of Moved.
    static void Answer(string command)
    {
        string[] words = command.Split(' ');
        if (words[0] == "work")
            Work(int.Parse(words[1]));
        else if (words[0] == "copy")
            WorkInCopy(int.Parse(words[1]));
        else if (words[0] == "naps")
            Naps(int.Parse(words[1]));
        else if (words[0] == "moved")
            for (int i = int.Parse(words[1]); i > 0; i--)
                try { Moved(1000); } catch (InvalidOperationException) { }
        else
            for (WeakReference unloaded = UnloadCopy(); unloaded.IsAlive; GC.WaitForPendingFinalizers())
                GC.Collect();
        Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
    }

    [MethodImpl(Apart)]
    static void WorkInCopy(int ms)
    {
        copy ??= new AssemblyLoadContext("copy", isCollectible: true).LoadFromAssemblyPath(typeof(Lines).Assembly.Location);
        copy.GetType("Lines").GetMethod("Work").Invoke(null, new object[] { ms });
    }

    [MethodImpl(Apart)]
    static WeakReference UnloadCopy()
    {
        var context = AssemblyLoadContext.GetLoadContext(copy);
        copy = null;
        context.Unload();
        return new WeakReference(context, trackResurrection: true);
    }

    // The compiler keeps both results on the IL stack.
    [MethodImpl(Apart)]
    static int Naps(int ms)
    {
        int first = Math.Abs(sink);
        int second = Nap(ms); // naps
        return first + second;
    }

    [MethodImpl(Apart)]
    static int Nap(int ms)
    {
        Thread.Sleep(ms);
        return ms;
    }

    // The JIT gives no IL offset to the blocks of the second inlined call, and puts the one that throws behind the epilog.
    [MethodImpl(Apart | MethodImplOptions.AggressiveOptimization)]
    static void Moved(int turns)
    {
        for (int i = 0; i < turns; i++)
        {
            sink += Math.Abs(Inlined(i) - Inlined(i + 1)); // moved
        }
        sink = 0;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    static int Inlined(int number) => number < 100 ? number : throw Failure();

    [MethodImpl(Apart)]
    static Exception Failure()
    {
        int value = sink;
        for (int i = 0; i < Turns; i++) value = value * 31 + i;
        return new InvalidOperationException(value.ToString());
    }

    static double CpuMs()
    {
        using var self = Process.GetCurrentProcess();
        return self.TotalProcessorTime.TotalMilliseconds;
    }

    [MethodImpl(Apart)]
    public static void Work(int ms)
    {
        double end = CpuMs() + ms;
        do
            Round();
        while (CpuMs() < end);
    }

    [MethodImpl(Apart)]
    static void Round()
    {
        Plain(Turns); // calls Plain
        Generic<string>(Turns); // calls Generic
        MakeLambda(Turns)(); // calls Lambda
        Drain(Iterator(Turns)); // calls Iterator
        Handler(Turns); // calls Handler
        Async(Turns).Wait(); // calls Async
    }

    [MethodImpl(Apart)]
    static void Plain(int turns)
    {
        int value = sink;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Plain
        sink = value;
    }

    [MethodImpl(Apart)]
    static void Generic<T>(int turns)
    {
        int value = typeof(T).Name.Length;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Generic
        sink = value;
    }

    [MethodImpl(Apart)]
    static Action MakeLambda(int turns) => [MethodImpl(Apart)] () =>
    {
        int value = sink;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Lambda
        sink = value;
    };

    static IEnumerable<int> Iterator(int turns)
    {
        yield return 1;
        int value = sink;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Iterator
        yield return value;
    }

    [MethodImpl(Apart | MethodImplOptions.NoOptimization)]
    static void Drain(IEnumerable<int> numbers)
    {
        foreach (int number in numbers)
            sink += number;
    }

    [MethodImpl(Apart)]
    static void Handler(int turns)
    {
        int value = sink;
        try
        {
            throw new InvalidOperationException();
        }
        catch (InvalidOperationException)
        {
            for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Handler
        }
        sink = value;
    }

    static async Task Async(int turns)
    {
        await Task.Delay(1);
        int value = sink;
        for (int i = 0; i < turns; i++) value = value * 31 + i; // hot Async
        sink = value;
    }
}
