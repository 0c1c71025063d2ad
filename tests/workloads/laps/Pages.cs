using System.Diagnostics;
using System.Runtime.CompilerServices;
using Microsoft.EntityFrameworkCore;
using Npgsql;

// Each page answers with the milliseconds that its steps took. The comment "at: NAME" marks a line for the tests.
class Pages(Uri partner, NpgsqlDataSource database)
{
    sealed class Shop(NpgsqlDataSource database) : DbContext
    {
        protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseNpgsql(database);
    }

    sealed class Laps : Dictionary<string, double>
    {
        readonly Stopwatch watch = Stopwatch.StartNew();

        public void End(string name)
        {
            this[name] = watch.Elapsed.TotalMilliseconds;
            watch.Restart();
        }
    }

    public const int PoolThreads = 3;

    readonly HttpClient client = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = partner };
    readonly HttpClient narrowClient =
        new(new SocketsHttpHandler { UseProxy = false, MaxConnectionsPerServer = 1 }) { BaseAddress = partner };
    readonly object gate = new();

    public static void StartThread(Action work) => new Thread(() => work()) { IsBackground = true }.Start();

    public async Task<object> Mixed(int ms)
    {
        var laps = new Laps();
        Spin(ms);
        laps.End("cpu");
        await client.GetAsync($"/one/{ms}/200"); // at: one
        laps.End("one");
        await Task.WhenAll(Enumerable.Range(0, 3).Select(i => client.PostAsync($"/many/{ms + i}/200", null))); // at: many
        laps.End("many");
        await using (NpgsqlCommand command = database.CreateCommand($"select pg_sleep({ms} / 1000.0)"))
            await command.ExecuteNonQueryAsync(); // at: sql
        laps.End("sql");
        await Task.Delay(ms);
        laps.End("delay");
        WaitForGate(ms);
        laps.End("lock");
        Task.Delay(ms).Wait();
        laps.End("task");
        Thread.Sleep(ms);
        laps.End("sleep");
        return laps;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Spin(int ms)
    {
        for (var watch = Stopwatch.StartNew(); watch.ElapsedMilliseconds < ms;)
        {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    void WaitForGate(int ms)
    {
        using var held = new ManualResetEventSlim();
        StartThread(() =>
        {
            lock (gate)
            {
                held.Set();
                Thread.Sleep(ms);
            }
        });
        held.Wait();
        lock (gate)
        {
        }
    }

    public async Task<object> Loop(int count)
    {
        await using var shop = new Shop(database);
        for (int i = 0; i < count; i++)
            await shop.Database.SqlQuery<int>($"select {i} as \"Value\" from pg_sleep(0.002)").ToListAsync(); // at: loop
        return count;
    }

    public object Blocking(int ms)
    {
        var laps = new Laps();
        using NpgsqlCommand command = database.CreateCommand($"select pg_sleep({ms} / 1000.0) as blocking");
        command.ExecuteNonQuery(); // at: blocking
        laps.End("sql");
        return laps;
    }

    public async Task<object> Narrow(int count)
    {
        await Task.WhenAll(Enumerable.Range(0, count).Select(_ => narrowClient.GetAsync("/narrow/10/200")));
        return count;
    }

    public async Task<object> Broken(int id)
    {
        await client.GetAsync("/down/0/503");
        await using NpgsqlCommand command = database.CreateCommand("select from absent");
        return await command.ExecuteNonQueryAsync();
    }

    // The answer comes while every thread that the pool may have is asleep.
    public async Task<object> Starved(int ms)
    {
        using var asleep = new CountdownEvent(PoolThreads - 1);
        for (int i = 1; i < PoolThreads; i++)
            ThreadPool.UnsafeQueueUserWorkItem(_ => { asleep.Signal(); Thread.Sleep(ms); }, null);
        asleep.Wait();
        ThreadPool.UnsafeQueueUserWorkItem(_ => Thread.Sleep(ms), null);
        var laps = new Laps();
        await client.GetAsync("/quick/5/200");
        laps.End("quick");
        return laps;
    }

    public async Task<object> Hang(int id, TaskCompletionSource begun)
    {
        Task call = client.GetAsync("/silent/3600000/200"); // at: hang
        begun.SetResult();
        await call;
        return id;
    }
}
