namespace Store;

static class Incidents
{
    // The machine causes cpu-throttled and cpu-starved, so the shop does nothing for them.
    static readonly string[] Known =
    [
        "cpu", "cpu-throttled", "cpu-starved", "gc", "gc-induced", "large-objects", "exceptions", "lock", "deadlock",
        "thread-pool", "await", "dependency", "many-calls", "disk", "jit", "leak", "native-leak",
    ];
    static volatile HashSet<string> active = [];

    public static bool Has(string name) => active.Contains(name);

    public static void SwitchOn(string[] names)
    {
        if (names.Except(Known).FirstOrDefault() is string unknown)
            throw new ArgumentException($"no incident is called {unknown}");
        active = [.. names];
    }
}
