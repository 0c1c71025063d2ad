// What surrounds the shop: its customers, and the services that it calls.
//
//   address                   answers with the services' address
//   load URL MS [PAGE...]     customers visit every page, or these, with pauses
//   saturate URL MS           they visit the ordinary pages without a pause
//   begin COMMAND...          answers at once, and does one of those two until `end`, which gives its answer
//   http2                     later loads use HTTP/2
//
// A load lasts until its time is over and each customer has had two replies. It does not wait for /transfers, which
// can deadlock. The answer has each page's `count`, `errors`, `totalMs` and `maxMs`, as the customers measured them.
using System.Diagnostics;
using System.Net;
using System.Net.Sockets;
using System.Text.Json;

(string Page, int Customers, int PauseMs)[] visits =
[
    ("products", 4, 20), ("categories", 2, 20), ("search", 2, 10), ("reviews", 2, 20), ("login", 2, 30),
    ("transfers", 4, 50), ("coupons", 2, 10), ("stock", 6, 50), ("payments", 3, 30), ("sales", 2, 20),
    ("invoices", 2, 10), ("exports", 1, 20), ("prices", 48, 400), ("shipping", 6, 100), ("orders", 4, 60),
    ("images", 1, 20),
];
string[] ordinaryPages = ["products", "categories", "search", "reviews", "coupons", "stock", "exports", "prices", "shipping"];

var services = new TcpListener(IPAddress.Loopback, 0);
services.Start();
_ = Task.Run(async () =>
{
    for (;;)
        _ = Serve(await services.AcceptSocketAsync());
});

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { Timeout = Timeout.InfiniteTimeSpan };
using var input = new StreamReader(Console.OpenStandardInput());
Version version = HttpVersion.Version11;
var ending = new TaskCompletionSource();
Task<Dictionary<string, Tally>> ongoing = null;
Console.WriteLine("ready");
while (input.ReadLine()?.Split(' ', StringSplitOptions.RemoveEmptyEntries) is string[] words)
{
    Dictionary<string, Tally> pages = [];
    switch (words[0])
    {
        case "http2":
            version = HttpVersion.Version20;
            break;
        case "load" or "saturate":
            pages = await Load(words, Task.CompletedTask);
            break;
        case "begin":
            ending = new TaskCompletionSource();
            ongoing = Load(words[1..], ending.Task);
            break;
        case "end":
            ending.SetResult();
            pages = await ongoing;
            break;
    }
    Console.WriteLine(JsonSerializer.Serialize(
        new { pid = Environment.ProcessId, url = $"http://{services.LocalEndpoint}", pages }, JsonSerializerOptions.Web));
}

async Task<Dictionary<string, Tally>> Load(string[] words, Task ended)
{
    Task over = Task.WhenAll(Task.Delay(int.Parse(words[2])), ended);
    Dictionary<string, Tally> pages = [];
    List<Task> awaited = [over];
    foreach (var visit in words[0] == "saturate" ? ordinaryPages.Select(page => (Page: page, Customers: 2, PauseMs: 0))
                 : visits.Where(visit => words.Length == 3 || words.Contains(visit.Page)))
    {
        Tally tally = pages[visit.Page] = new Tally();
        for (int i = 0; i < visit.Customers; i++)
        {
            Task customer = Visit($"{words[1]}/{visit.Page}", visit.PauseMs * i / visit.Customers, visit.PauseMs, tally, over);
            if (visit.Page != "transfers")
                awaited.Add(customer);
        }
    }
    await Task.WhenAll(awaited);
    return pages;
}

async Task Visit(string page, int firstPauseMs, int pauseMs, Tally tally, Task over)
{
    for (int i = 0; i < 2 || !over.IsCompleted; i++)
    {
        await Task.Delay(i == 0 ? firstPauseMs : pauseMs);
        long start = Stopwatch.GetTimestamp();
        using var request = new HttpRequestMessage(HttpMethod.Get, $"{page}/{Random.Shared.Next(100_000)}")
        {
            Version = version,
            VersionPolicy = HttpVersionPolicy.RequestVersionExact,
        };
        using HttpResponseMessage reply = await client.SendAsync(request);
        tally.Add(Stopwatch.GetElapsedTime(start).TotalMilliseconds, reply.IsSuccessStatusCode);
    }
}

static async Task Serve(Socket socket)
{
    socket.NoDelay = true;
    using var stream = new NetworkStream(socket, ownsSocket: true);
    using var reader = new StreamReader(stream);
    while (await reader.ReadLineAsync() is string request)
    {
        while (await reader.ReadLineAsync() is { Length: > 0 })
        {
        }
        await Task.Delay(int.Parse(request.Split("ms=")[1].Split('&', ' ')[0]));
        await stream.WriteAsync("HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n4.95"u8.ToArray());
    }
}

class Tally
{
    public int Count { get; private set; }
    public int Errors { get; private set; }
    public double TotalMs { get; private set; }
    public double MaxMs { get; private set; }

    public void Add(double ms, bool isSuccess)
    {
        lock (this)
        {
            Count++;
            Errors += isSuccess ? 0 : 1;
            TotalMs += ms;
            MaxMs = Math.Max(MaxMs, ms);
        }
    }
}
