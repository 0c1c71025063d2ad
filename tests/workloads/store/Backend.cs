namespace Store;

// The pages that call other services. Those answer after as many milliseconds as the query asks.
static class Backend
{
    public static readonly HttpClient Client = new(new SocketsHttpHandler { UseProxy = false });

    public static async Task<string> PriceAsync(int id)
    {
        if (!Incidents.Has("thread-pool"))
            return Catalog.Find(id).Price.ToString();
        await Task.Yield();
        return Client.GetStringAsync($"/rates/{id}?ms=100").Result; // guilty: thread-pool
    }

    public static async Task<string> ShippingAsync(int id)
    {
        string path = $"/carriers/{id}?ms={(Incidents.Has("dependency") ? 400 : 0)}&key=s3cr3t-query";
        string quote = await Client.GetStringAsync(path); // guilty: dependency
        return quote.Trim();
    }

    public static async Task<int> OrderAsync(int id)
    {
        if (!Incidents.Has("many-calls"))
            return (await Client.GetStringAsync($"/baskets/{id}?ms=0")).Length;
        int size = 0;
        for (int item = 0; item < 40; item++)
            size += (await Client.GetStringAsync($"/items/{item}?ms=2")).Length; // guilty: many-calls
        return size;
    }

    static readonly SemaphoreSlim Printer = new(1);

    public static async Task<int> PrintLabelAsync(int id)
    {
        await Printer.WaitAsync(); // guilty: await
        try
        {
            if (Incidents.Has("await"))
                await Task.Delay(30);
            return id;
        }
        finally
        {
            Printer.Release();
        }
    }
}
