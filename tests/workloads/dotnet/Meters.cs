using System.Diagnostics.Metrics;

namespace Workload;

// Two meters with known values. The first call makes them.
static class Meters
{
    static readonly Meter Shop = new("RecTrace.Shop"), Other = new("Elsewhere");
    static readonly Counter<long> Orders = Shop.CreateCounter<long>("orders", "{order}", "Orders taken");
    static readonly Histogram<double> Prices = Shop.CreateHistogram<double>("price", "EUR");
    static readonly Counter<long> Visits = Other.CreateCounter<long>("visits");
    static readonly SemaphoreSlim Readings = new(0), OtherReadings = new(0);
    static long total;

    static Meters()
    {
        Shop.CreateObservableCounter("orders.ever", () => total);
        Shop.CreateObservableGauge("stock", () => 42.5);
        Other.CreateObservableGauge("readings", () => OtherReadings.Release());
        Shop.CreateObservableGauge("readings", () => Readings.Release());
    }

    static KeyValuePair<string, object> Tag(string key, object value) => new(key, value);

    // Every fourth order is from the south. The prices go from 1 to the count.
    public static void Order(int count)
    {
        for (int i = 1; i <= count; i++)
        {
            Orders.Add(1, Tag("region", i % 4 == 0 ? "south" : "north"), Tag("user_token", "planted-secret"));
            Prices.Record(i);
            Visits.Add(2);
        }
        total += count;
    }

    public static void Spread(int series)
    {
        for (int i = 0; i < series; i++)
        {
            Prices.Record(i, Tag("item", i));
            Orders.Add(1, Tag("item", i));
        }
    }

    // Returns when so many more readings of RecTrace.Shop have begun.
    public static void Await(int count)
    {
        while (Readings.Wait(0)) { }
        for (int i = 0; i < count; i++)
            Readings.Wait();
    }

    public static void AwaitOther() => OtherReadings.Wait();
}
