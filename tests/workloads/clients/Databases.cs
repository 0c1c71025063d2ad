using System.Collections.Concurrent;
using System.Data.Common;
using System.Diagnostics;
using Microsoft.Data.SqlClient;
using Microsoft.EntityFrameworkCore;
using Npgsql;

static class Databases
{
    // By the name of the command's column: how long the server slept, and how long the caller waited.
    public static readonly ConcurrentDictionary<string, double[]> Timings = new();

    static readonly Lazy<NpgsqlDataSource> server =
        new(() => NpgsqlDataSource.Create(Environment.GetEnvironmentVariable("DATABASE")));
    static int commandCount;

    sealed class Shop : DbContext
    {
        protected override void OnConfiguring(DbContextOptionsBuilder options) => options.UseNpgsql(server.Value);
    }

    public static async Task ThroughNpgsql(string sql)
    {
        await using NpgsqlCommand command = server.Value.CreateCommand(sql);
        await command.ExecuteNonQueryAsync();
    }

    public static async Task ThroughEntityFramework(string sql)
    {
        await using var shop = new Shop();
        await shop.Database.ExecuteSqlRawAsync(sql);
    }

    // The workers sleep for different times, so their commands end in another order than they began.
    public static Task Run(int workers, int count, Func<string, Task> execute) =>
        Task.WhenAll(Enumerable.Range(0, workers).Select(async worker =>
        {
            for (int i = 0; i < count; i++)
            {
                string name = $"c{Interlocked.Increment(ref commandCount)}";
                int sleepMs = 5 + 15 * ((worker + i * (workers - 1)) % workers);
                long start = Stopwatch.GetTimestamp();
                await execute($"select pg_sleep({sleepMs} / 1000.0) as {name}");
                Timings[name] = [sleepMs, Stopwatch.GetElapsedTime(start).TotalMilliseconds];
            }
        }));

    static async Task ExpectFailure(Func<Task> action)
    {
        try
        {
            await action();
        }
        catch (Exception e) when (e is DbException or InvalidOperationException)
        {
            return;
        }
        throw new Exception("the command did not fail");
    }

    public static async Task Fail()
    {
        await ExpectFailure(() => ThroughNpgsql("select from absent_for_npgsql"));
        await ExpectFailure(() => ThroughEntityFramework("select from absent_for_entities"));
    }

    // The connection is never opened, so this needs no server.
    public static async Task FailInSqlClient(int count)
    {
        using var connection = new SqlConnection("Server=nowhere;Database=shop;User ID=me;Password=s3cr3t-sqlclient");
        for (int i = 0; i < count; i++)
        {
            using var command = new SqlCommand("select [name] from people where pin = N's3cr3t-tsql' or id = @id", connection);
            command.Parameters.AddWithValue("id", "s3cr3t-tsql-parameter");
            await ExpectFailure(() => Task.FromResult(command.ExecuteNonQuery()));
        }
    }

    // Npgsql ends a command's span only when its reader is disposed.
    public static async Task LeaveReaderUndisposed()
    {
        await using NpgsqlConnection connection = await server.Value.OpenConnectionAsync();
        await new NpgsqlCommand("select 1 as undisposed", connection).ExecuteReaderAsync();
    }

    // Leaves a command that lasts as long as the process.
    public static async Task Block()
    {
        NpgsqlConnection connection = await server.Value.OpenConnectionAsync();
        _ = new NpgsqlCommand("select pg_sleep(3600) as blocked", connection) { CommandTimeout = 0 }.ExecuteNonQueryAsync();
    }

    public static async Task UseSecrets()
    {
        await ThroughNpgsql("select 's3cr3t-literal', E'\\ts3cr3t-escaped', $x$s3cr3t-dollar$x$ as kept /* s3cr3t-comment */");
        await using NpgsqlCommand command = server.Value.CreateCommand("select $1");
        command.Parameters.AddWithValue("s3cr3t-parameter");
        await command.ExecuteScalarAsync();
        await using var shop = new Shop();
        await shop.Database.ExecuteSqlRawAsync("select 's3cr3t-entity', {0}", "s3cr3t-entity-parameter");
        await shop.Database.SqlQueryRaw<string>("select 's3cr3t-' || 'result' as \"Value\"").SingleAsync();
    }
}
