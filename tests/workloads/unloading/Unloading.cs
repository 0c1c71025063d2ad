// Runs code that is loaded for a few milliseconds at a time. Two kinds take turns, so each gets the other's addresses.
// Host.First calls only the first kind, and Host.Second only the second. The commands, one on a line:
//   managed ROUNDS         copies of this assembly, first.dll and second.dll, each in a collectible context
//   emitted ROUNDS         collectible assemblies that are built in memory
//   native ROUNDS FOLDER   FOLDER/libfirst.so and libsecond.so
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

namespace Unloading;

static class Program
{
    static void Main()
    {
        using var input = new StreamReader(Console.OpenStandardInput());
        Console.WriteLine("ready");
        while (input.ReadLine()?.Split(' ') is string[] words)
        {
            int rounds = int.Parse(words[1]), freed = 0;
            for (int i = 0; i < rounds; i++)
            {
                string kind = i % 2 == 0 ? "First" : "Second";
                WeakReference code = words[0] switch
                {
                    "managed" => RunManaged(kind),
                    "emitted" => RunEmitted(kind),
                    _ => RunNative(kind, words[2]),
                };
                // The runtime frees the code in a finalizer that has to run more than once.
                for (int pass = 0; pass < 4 && words[0] != "native"; pass++)
                {
                    GC.Collect();
                    GC.WaitForPendingFinalizers();
                }
                freed += code.IsAlive ? 0 : 1;
            }
            Console.WriteLine($"{{\"pid\":{Environment.ProcessId},\"freed\":{freed}}}");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference RunManaged(string kind)
    {
        string path = Path.GetFullPath($"{kind.ToLowerInvariant()}.dll");
        if (!File.Exists(path))
            File.Copy(typeof(Program).Assembly.Location, path);
        var context = new AssemblyLoadContext(kind, isCollectible: true);
        Type plugin = context.LoadFromAssemblyPath(path).GetType(typeof(Plugin).FullName);
        Host.Call(kind, plugin.GetMethod($"{kind}Work").CreateDelegate<Func<int, int>>());
        context.Unload();
        return new WeakReference(context);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static WeakReference RunEmitted(string kind)
    {
        TypeBuilder builder = AssemblyBuilder
            .DefineDynamicAssembly(new AssemblyName($"{kind}Emitted"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule(kind).DefineType("Plugin", TypeAttributes.Public);
        ILGenerator il = builder.DefineMethod($"{kind}Work", MethodAttributes.Public | MethodAttributes.Static,
            typeof(int), new[] { typeof(int) }).GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Host).GetMethod(nameof(Host.Spin)));
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        Type plugin = builder.CreateType();
        Host.Call(kind, plugin.GetMethod($"{kind}Work").CreateDelegate<Func<int, int>>());
        return new WeakReference(plugin);
    }

    [UnmanagedCallersOnly]
    static void CallBack(nint turns) => Host.Spin((int)turns);

    static unsafe WeakReference RunNative(string kind, string folder)
    {
        IntPtr library = NativeLibrary.Load($"{folder}/lib{kind.ToLowerInvariant()}.so");
        IntPtr enter = NativeLibrary.GetExport(library, "plugin_enter");
        Host.Call(kind, turns =>
        {
            ((delegate* unmanaged<delegate* unmanaged<nint, void>, nint, void>)enter)(&CallBack, turns);
            return 0;
        });
        NativeLibrary.Free(library);
        return new WeakReference(null);
    }
}

public static class Host
{
    const int Turns = 3_000_000;

    public static int Call(string kind, Func<int, int> work) => kind == "First" ? First(work) : Second(work);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int First(Func<int, int> work) => work(Turns) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Second(Func<int, int> work) => work(Turns) + 2;

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static int Spin(int turns)
    {
        int value = turns;
        for (int i = 0; i < turns; i++)
            value = value * 31 + i;
        return value;
    }
}

// The frames differ in size, so that the rule for one does not unwind the other.
public static class Plugin
{
    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static int FirstWork(int turns) => Host.Spin(turns) + 1; // The first's line

    [MethodImpl(MethodImplOptions.AggressiveOptimization)]
    public static int SecondWork(int turns) => Host.Spin(turns / 2) * turns + Host.Spin(turns / 2); // The second's line
}
