// An ASP.NET Core service that is its own client. Each line of input is a number of requests for /orders/0, /orders/1...
// or a path to request once.
using Web;

WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
builder.Services.AddControllers();
WebApplication app = builder.Build();
app.Use(async (context, next) => await next(context));
app.MapGet("/orders/{id}", (int id) => new { id, customer = $"customer {id}" });
app.MapGet("/first/{ms}", (int ms) => { try { return Work.Spin(ms); } finally { Work.Count++; } }); // first lambda
app.MapGet("/second/{ms}", async (int ms) => { await Task.Yield(); return Work.Spin(ms); }); // second lambda
app.MapGet("/page/{ms}", (int ms) => Page.RenderAsync(ms));
app.MapGet("/quote/{ms}", Pricing.Quote);
app.MapControllers();
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
client.BaseAddress = new Uri(app.Urls.Single());
using var input = new StreamReader(Console.OpenStandardInput());
Console.WriteLine("ready");
while (input.ReadLine() is string line)
{
    if (!int.TryParse(line, out int count))
        await client.GetStringAsync(line);
    for (int i = 0; i < count; i++)
        await client.GetStringAsync($"/orders/{i}?token=s3cr3t-query");
    Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
}
await app.StopAsync();
