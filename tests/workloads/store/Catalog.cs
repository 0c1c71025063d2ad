using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;

namespace Store;

record Product(int Id, string Name, string Category, decimal Price);

static class Catalog
{
    public static readonly Product[] Products = Enumerable.Range(0, 2000)
        .Select(id => new Product(id, $"product {id:D6}", $"category {id % 100}", 5 + id % 90)).ToArray();
    static readonly ILookup<string, Product> ByCategory = Products.ToLookup(product => product.Category);
    static readonly Regex Link = new(@"https?://\S+");

    public static Product Find(int id) => Products[id % Products.Length];

    static readonly System.Collections.Concurrent.ConcurrentQueue<byte[]> Previews = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Product[] List(int id)
    {
        if (Incidents.Has("leak"))
            Previews.Enqueue(new byte[60_000]); // guilty: leak
        return ByCategory[Find(id).Category].OrderBy(product => product.Price).ToArray();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Search(int id)
    {
        if (!Incidents.Has("cpu"))
            return ByCategory[Find(id).Category].Count();
        var names = new List<string>();
        foreach (Product product in Products)
        {
            if (!names.Contains(product.Name)) // guilty: cpu
                names.Add(product.Name);
        }
        return names.Count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool CheckReview(int id)
    {
        string review = $"Review {id}: it came early, and works as the page says.";
        if (!Incidents.Has("jit"))
            return Link.IsMatch(review);
        return new Regex($@"(https?://\S+|\b(spam|scam){id}\w*\b|\d+-\d+)", RegexOptions.Compiled).IsMatch(review); // guilty: jit
    }
}
