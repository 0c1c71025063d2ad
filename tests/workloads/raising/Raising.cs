// Raises exceptions in every way. The commands, one on a line:
//   ROUNDS          Catch calls each public method of Ways that often
//   ROUNDS METHOD   or only that one
//   compute         works in its own code, the framework's and the collector
//   calls           spends its time entering and leaving small methods
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;

namespace Raising;

static class Program
{
    static readonly Action[] ways =
    {
        Ways.Throw, Ways.Rethrow, Ways.Dispatch, Ways.NullField, Ways.NullInterface, Ways.NullStore, Ways.Divide,
        Ways.Overflow, Ways.Bounds, Ways.Cast, Ways.Unbox, Ways.HugeArray, Ways.MissingLibrary, Ways.Reflected,
        Ways.InFilter, Ways.InFinally, Ways.InCatch, Ways.Awaited,
    };

    static void Main()
    {
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine()?.Split(' ') is string[] words)
        {
            if (words[0] == "compute")
                Till.Compute();
            else if (words[0] == "calls")
                Calls.Outer();
            else
                foreach (Action way in ways.Where(way => words.Length == 1 || way.Method.Name == words[1]))
                    for (int i = int.Parse(words[0]); i > 0; i--)
                        Catch(way);
            Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Catch(Action way)
    {
        try { way(); } catch (Exception) { return; }
        Environment.FailFast("nothing was raised");
    }
}

static class Ways
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;

    sealed class Box
    {
        public int Number = 1;
        public object Content;
    }

    // Writable, so that the compiler cannot know what they hold. Adding to `sink` also prevents tail calls.
    public static int zero = 0, most = int.MaxValue, sink;
    public static object text = "text";
    public static IComparable noInterface = null;
    public static int[] empty = { };
    static Box noBox = null;

    [System.Runtime.InteropServices.DllImport("libc", EntryPoint = "no_such_function")]
    static extern int Missing();

    [MethodImpl(Apart)] public static void Throw() => throw new InvalidOperationException();
    [MethodImpl(Apart)] public static void Rethrow() { try { Throw(); } catch (Exception) { sink++; throw; } }
    [MethodImpl(Apart)] public static void Dispatch() { ExceptionDispatchInfo.Throw(new FormatException()); sink++; }
    [MethodImpl(Apart)] public static void NullField() => sink += noBox.Number;
    [MethodImpl(Apart)] public static void NullInterface() => sink += noInterface.CompareTo(text);
    [MethodImpl(Apart)] public static void NullStore() { noBox.Content = text; sink++; }
    [MethodImpl(Apart)] public static void Divide() => sink += most / zero;
    [MethodImpl(Apart)] public static void Overflow() => sink = checked(most + most);
    [MethodImpl(Apart)] public static void Bounds() => sink += empty[zero];
    [MethodImpl(Apart)] public static void Cast() => sink += ((Box)text).Number;
    [MethodImpl(Apart)] public static void Unbox() => sink += (int)text;
    [MethodImpl(Apart)] public static void HugeArray() => text = new long[most];
    [MethodImpl(Apart)] public static void MissingLibrary() => sink += Missing();
    [MethodImpl(Apart)] public static void Reflected() => text = typeof(Ways).GetMethod(nameof(Throw)).Invoke(null, null);
    [MethodImpl(Apart)] public static void InFilter() { try { Throw(); } catch (Exception) when (Filter()) { } }
    [MethodImpl(Apart)] public static void InFinally() { try { Throw(); } finally { Clean(); } }
    [MethodImpl(Apart)] public static void InCatch() { try { Throw(); } catch (Exception) { Handle(); sink++; } }
    [MethodImpl(Apart)] public static void Awaited() { OuterAsync().GetAwaiter().GetResult(); sink++; }

    [MethodImpl(Apart)] static bool Filter() => throw new NotSupportedException();
    [MethodImpl(Apart)] static void Clean() => throw new IOException();
    [MethodImpl(Apart)] static void Handle() => throw new ApplicationException();

    static async Task OuterAsync() => await InnerAsync();

    static async Task InnerAsync()
    {
        await Task.CompletedTask;
        throw new TimeoutException();
    }
}

static class Till
{
    static long total;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Compute()
    {
        for (int i = 0; i < 30; i++)
        {
            Add_Up(2_000_000);
            AddAsync().Wait();
            Repeat(() => Add_Up(1_000_000) + 1);
            new Drawer<int>().Fill(1_000_000);
            Allocate();
            total += Parse();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Add_Up(int turns)
    {
        for (int i = 0; i < turns; i++) total = total * 31 + i; // The hot line
        return total;
    }

    static async Task AddAsync() => total += Add_Up(1_000_000) + await Task.FromResult(1);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Repeat(Func<long> work) => total += work() + work();

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Allocate()
    {
        var kept = new object[50_000];
        for (int i = 0; i < kept.Length; i++)
            kept[i] = new byte[100];
        GC.Collect();
        GC.KeepAlive(kept);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Parse()
    {
        int sum = 0;
        for (int i = 0; i < 30_000; i++)
            sum += (int)decimal.Parse("12345.6789");
        return sum;
    }
}

static class Calls
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Outer()
    {
        for (int i = 0; i < 30_000_000; i++)
            Ways.sink += Middle(i, i + 1, i + 2);
    }

    // Its arguments outlive a call, so it saves registers.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Middle(int a, int b, int c) => Inner(a) * b + c * a;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Inner(int a) => a + 1;
}

sealed class Drawer<T>
{
    public long Content;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public void Fill(int turns) => Content += Till.Add_Up(turns);
}
