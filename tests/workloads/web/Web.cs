// An ASP.NET Core service that is its own client. Each line of input is a number of requests for /orders/0, /orders/1...
WebApplicationBuilder builder = WebApplication.CreateSlimBuilder();
builder.Logging.ClearProviders();
builder.WebHost.UseUrls("http://127.0.0.1:0");
WebApplication app = builder.Build();
app.MapGet("/orders/{id}", (int id) => new { id, customer = $"customer {id}" });
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false });
client.BaseAddress = new Uri(app.Urls.Single());
using var input = new StreamReader(Console.OpenStandardInput());
Console.WriteLine("ready");
while (input.ReadLine() is string count)
{
    for (int i = 0; i < int.Parse(count); i++)
        await client.GetStringAsync($"/orders/{i}?token=s3cr3t-query");
    Console.WriteLine($"{{\"pid\":{Environment.ProcessId}}}");
}
await app.StopAsync();
