using System.Runtime.CompilerServices;

namespace Store;

static class Documents
{
    record Sale(int Product, byte[] Receipt, Sale Earlier);

    static readonly Sale[] RecentSales = new Sale[64];
    static int sums;

    // What it builds stays alive for a while, so each collection has much to copy.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int SumSales(int id)
    {
        Sale sales = null;
        for (int i = Incidents.Has("gc") ? 40_000 : 10; i > 0; i--)
            sales = new Sale(i, new byte[16], sales); // guilty: gc
        RecentSales[Interlocked.Increment(ref sums) % (Incidents.Has("gc") ? RecentSales.Length : 1)] = sales;
        return sales.Product;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int RenderInvoice(int id)
    {
        int size = Incidents.Has("large-objects") ? 8 << 20 : 2048;
        byte[] page = new byte[size]; // guilty: large-objects
        System.Text.Encoding.UTF8.GetBytes($"Invoice {id}", page);
        return Array.IndexOf(page, (byte)0);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Export(int id)
    {
        string text = string.Join(',', Catalog.List(id).Select(product => product.Name));
        if (Incidents.Has("gc-induced"))
            GC.Collect(); // guilty: gc-induced
        return text.Length;
    }
}
