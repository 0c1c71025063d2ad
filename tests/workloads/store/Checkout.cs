using System.Runtime.CompilerServices;
using System.Text;

namespace Store;

static class Checkout
{
    static readonly string[] Codes = Enumerable.Range(0, 200).Select(i => i % 10 == 0 ? $"{i}" : $"SALE{i}").ToArray();
    static readonly object StockLock = new();
    static int reserved;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int FindCoupons(int id)
    {
        if (!Incidents.Has("exceptions"))
            return Codes.Count(code => int.TryParse(code, out _));
        int sum = 0;
        foreach (string code in Codes)
        {
            try
            {
                sum += int.Parse(code); // guilty: exceptions
            }
            catch (FormatException)
            {
            }
        }
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Reserve(int id)
    {
        lock (StockLock) // guilty: lock
        {
            if (Incidents.Has("lock"))
                Thread.Sleep(30); // guilty: lock
            return ++reserved;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Pay(int id)
    {
        byte[] entry = Encoding.UTF8.GetBytes($"payment {id}".PadRight(4096));
        if (!Incidents.Has("disk"))
            return entry.Length;
        using var journal = new FileStream($"journal-{Environment.CurrentManagedThreadId}.log", FileMode.Create);
        for (int i = 0; i < 100; i++)
        {
            journal.Write(entry);
            journal.Flush(flushToDisk: true); // guilty: disk
        }
        return entry.Length;
    }
}
