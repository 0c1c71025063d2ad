// Objects that stay alive, among others that do not.
using System.Runtime.CompilerServices;

namespace Collector;

sealed class Order(int id)
{
    public readonly int Id = id;
    public Customer Customer;
}

sealed class Customer
{
    public readonly byte[] Photo = new byte[1000];
}

static class Cache
{
    static readonly List<Order> entries = new();

    // Ten orders share a customer.
    public static void Add(int count)
    {
        for (int i = 0; i < count; i++)
            entries.Add(new Order(i) { Customer = i % 10 == 0 ? new Customer() : entries[^1].Customer });
    }
}

static class Archive
{
    static readonly LinkedList<Archive.Page> entries = new();

    struct Page
    {
        public long Number;
    }

    public static void Add(int count)
    {
        for (int i = 0; i < count; i++)
            entries.AddLast(new Page { Number = i });
    }
}

static class Leaks
{
    const int ArrayHeader = 24;
    static readonly List<object> Kept = new();
    static readonly object[] Recent = new object[8000];
    static readonly Random Dice = new(1);
    static object garbage;
    static long turn, small, large, pinned;

    public static string Json => $"{{\"small\":{small},\"large\":{large},\"pinned\":{pinned}}}";

    // Keeps so much in small objects, among fifty times as much garbage; a quarter as much in large and in pinned ones;
    // and passes twice as much through a cache of 8 MB.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int megabytes)
    {
        for (long end = small + ((long)megabytes << 20); small < end;)
        {
            MakeGarbage();
            KeepSmall();
            Remember();
            Remember();
            if (large < small / 4)
                KeepLarge();
            if (pinned < small / 4)
                KeepPinned();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeGarbage()
    {
        for (int i = 0; i < 25; i++)
            garbage = new byte[Dice.Next(4000)];
        if (Dice.Next(400) == 0)
            garbage = new byte[400_000];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepSmall()
    {
        int size = 8 * Dice.Next(250);
        Kept.Add(new byte[size]); // Line: small
        small += ArrayHeader + size;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepLarge()
    {
        Kept.Add(new long[50_000]);
        large += ArrayHeader + 400_000;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void KeepPinned()
    {
        Kept.Add(GC.AllocateArray<int>(100_000, pinned: true));
        pinned += ArrayHeader + 400_000;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Remember() => Recent[turn++ % Recent.Length] = new char[Dice.Next(1000)];

    public static void Release()
    {
        Kept.Clear();
        small = large = pinned = 0;
    }
}
