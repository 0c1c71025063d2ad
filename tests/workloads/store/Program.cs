// A small shop with planted incidents. The line that is to blame for each has the comment "guilty: NAME".
// Its argument is the address of the services that it calls, which world/ provides, as it does the load.
//
//   on NAME...      switches these incidents on, and all others off
//   jobs MS PAGE... does the work of these pages for so long, as a worker that serves no requests
//
// Each command is answered with the pid and the shop's addresses, for HTTP/1.1 and for HTTP/2.
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Store;

Backend.Client.BaseAddress = new Uri(args[0]);
WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(System.Net.IPAddress.Loopback, 0);
    kestrel.Listen(System.Net.IPAddress.Loopback, 0, listener => listener.Protocols = HttpProtocols.Http2);
});
WebApplication app = builder.Build();

var pages = new Dictionary<string, Func<int, Task<object>>>();
void Map<T>(string page, Func<int, T> handler)
{
    app.MapGet($"/{page}/{{id}}", handler);
    pages[page] = id => Task.FromResult<object>(handler(id));
}
void MapAsync<T>(string page, Func<int, Task<T>> handler)
{
    app.MapGet($"/{page}/{{id}}", handler);
    pages[page] = async id => await handler(id);
}
Map("products", Catalog.Find);
Map("categories", Catalog.List);
Map("search", Catalog.Search);
Map("reviews", Catalog.CheckReview);
Map("login", Accounts.LogIn);
Map("transfers", Accounts.Transfer);
Map("coupons", Checkout.FindCoupons);
Map("stock", Checkout.Reserve);
Map("payments", Checkout.Pay);
Map("sales", Documents.SumSales);
Map("invoices", Documents.RenderInvoice);
Map("exports", Documents.Export);
Map("images", Images.Resize);
MapAsync("prices", Backend.PriceAsync);
MapAsync("shipping", Backend.ShippingAsync);
MapAsync("orders", Backend.OrderAsync);
MapAsync("labels", Backend.PrintLabelAsync);
await app.StartAsync();

async Task DoJobs(string page, long endMs)
{
    for (int id = 0; id < 3 || Environment.TickCount64 < endMs; id++)
    {
        await pages[page](id);
        await Task.Delay(5);
    }
}

// On a thread of its own, so that it answers when the pool is stuck.
var commands = new Thread(() =>
{
    using var input = new StreamReader(Console.OpenStandardInput());
    Console.WriteLine("ready");
    while (input.ReadLine()?.Split(' ', StringSplitOptions.RemoveEmptyEntries) is string[] words)
    {
        if (words[0] == "on")
            Incidents.SwitchOn(words[1..]);
        else
            Task.WaitAll(words[2..].SelectMany(page => Enumerable.Range(0, 4).Select(
                _ => Task.Run(() => DoJobs(page, Environment.TickCount64 + int.Parse(words[1]))))).ToArray());
        Console.WriteLine($$"""{"pid":{{Environment.ProcessId}},"url":"{{app.Urls.First()}}","http2Url":"{{app.Urls.Last()}}"}""");
    }
    Environment.Exit(0);
}) { Name = "commands" };
commands.Start();
await app.WaitForShutdownAsync();
Environment.Exit(0);
