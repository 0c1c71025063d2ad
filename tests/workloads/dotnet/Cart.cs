using System.Runtime.CompilerServices;

namespace Workload;

interface IPriced
{
    int Price(int item);
}

// Methods whose calls are counted and timed.
class Cart : IPriced
{
    static readonly IPriced Priced = new Cart();
    static int sum;

    // Of each ten turns, one throws, and one is on a thread that a thread has started which has ended. Each turn makes
    // three calls of Add, and one each of Price and of the framework's precompiled Uri.CheckSchemeName.
    [MethodImpl(MethodImplOptions.NoOptimization)]
    public static void Fill(int turns)
    {
        for (int i = 0; i < turns; i++)
        {
            if (i % 10 == 1)
                OnGrandchild(() => sum += Add(2, fails: false));
            else
                try { sum += Add(2, fails: i % 10 == 2); } catch (InvalidOperationException) { }
            sum += Priced.Price(i) + (Uri.CheckSchemeName("cart") ? 1 : 0);
        }
    }

    static void OnGrandchild(Action action)
    {
        Thread grandchild = null;
        var child = new Thread(() => (grandchild = new Thread(() => action())).Start());
        child.Start();
        child.Join();
        grandchild.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Add(int depth, bool fails) =>
        depth > 0 ? Add(depth - 1, fails) + 1 : fails ? throw new InvalidOperationException() : 0;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public int Price(int item) => item + 1;

    // It works for so much CPU time, and sleeps at least as long.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Pay(int ms, bool fails)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            Cpu.Spin(Cpu.Slice);
        Thread.Sleep(ms);
        return fails ? throw new TimeoutException() : ms;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Checkout(int ms, bool fails)
    {
        try { sum += Pay(ms, fails); } catch (TimeoutException) { }
    }

    // A loop that is long enough for on-stack replacement.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Count()
    {
        int value = 0;
        for (int i = 0; i < 200_000; i++)
            value = value * 31 + i;
        return value;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task ShipAsync(int ms) => await Task.Delay(ms);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Double(int price) => 2 * price;

    public static void Tally(int count)
    {
        for (int i = 0; i < count; i++)
            sum += Double(i);
    }

    static int Discount(int price) => price / 2;

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static void Bargain(int turns)
    {
        for (int i = 0; i < turns; i++)
            sum += Discount(i) + Priced.Price(i);
    }
}
