// A program small enough to publish in every form. For each line of input it collects garbage three times, writes ten
// events, and works in its own code, in the framework's, and in generic code that spans the two.
using System.Diagnostics.Tracing;
using System.Runtime.CompilerServices;

[EventSource(Name = "RecTrace-Workload")]
sealed class Events : EventSource
{
    [Event(1)]
    public void Numbered(int number) => WriteEvent(1, number);
}

readonly record struct Point(int X) : IComparable<Point>
{
    public int CompareTo(Point other) => X.CompareTo(other.X);
}

static class Published
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const int Rounds = 40;

    static void Main()
    {
        using var log = new Events();
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine() != null)
        {
            for (int i = 0; i < 3; i++)
                GC.Collect();
            for (int i = 0; i < 10; i++)
                log.Numbered(i);
            for (int i = 0; i < Rounds; i++)
                _ = Own(3_000_000) + Framework() + Generic<DateTime>(1_000_000) + Sort();
            Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"totalGcs\":{GC.CollectionCount(0)}}}");
        }
    }

    [MethodImpl(Apart)]
    static int Own(int turns)
    {
        int value = turns;
        for (int i = 0; i < turns; i++)
            value = value * 31 + i;
        return value;
    }

    [MethodImpl(Apart)]
    static int Framework()
    {
        int sum = 0;
        for (int i = 0; i < 20_000; i++)
            sum += (int)decimal.Parse("12345.6789");
        return sum;
    }

    [MethodImpl(Apart)]
    static int Generic<T>(int turns) => Own(turns) + new List<T>().Count;

    [MethodImpl(Apart)]
    static int Sort()
    {
        var points = new List<Point>();
        for (int i = 0; i < 20_000; i++)
            points.Add(new Point(i * 7919 % 20_011));
        points.Sort();
        return points[0].X;
    }
}
