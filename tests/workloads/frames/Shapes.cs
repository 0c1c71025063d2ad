// Every shape of frame, run between two signals that tell a tracer where to single-step.
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

interface IShape { long Area(long x); }
class Square : IShape { public long Area(long x) => x * x; }
class Strip : IShape { public long Area(long x) => x + 1; }
class Dot : IShape { public long Area(long x) => 1; }

static unsafe class Shapes
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const int SIGWINCH = 28;
    static readonly IShape[] shapes = { new Square(), new Strip(), new Dot() };
    static readonly Func<long, long> dynamic = EmitDynamic(), collectible = EmitCollectible();
    static object kept;

    struct Large { public fixed long Words[3000]; }

    [DllImport("libc")] static extern int raise(int signal);
    [DllImport("libc", SetLastError = true)] static extern long strlen(string text);

    static void Main(string[] args)
    {
        if (args[0] == "names")
        {
            EntryPoints.Print(() => RunAll());
            return;
        }
        // Compile everything first, and let the interface call become polymorphic.
        RunAll();
        Loop(200_000);
        for (int i = 0; i < 1000; i++)
            Dispatch(i);
        raise(SIGWINCH);
        RunAll();
        raise(SIGWINCH);
    }

    [MethodImpl(Apart)]
    static long RunAll()
    {
        long sum = Loop(150) + Probed(1) + Allocating(40) + Finally(3) + Tail(1) + TailThrough(&Leaf, 2);
        for (int i = 0; i < 6; i++)
            sum += Switch(i) + Dispatch(i);
        var words = new Dictionary<string, int> { ["one"] = 1, ["two"] = 2 };
        kept = string.Join(",", words.Select(pair => $"{pair.Key}={pair.Value:x4}").OrderBy(text => text.Length));
        return sum + dynamic(1) + collectible(2) + strlen("stub");
    }

    [MethodImpl(Apart)] public static long Leaf(long x) => x + 1;
    [MethodImpl(Apart)] static long Tail(long x) => Leaf(Leaf(x) + x);
    [MethodImpl(Apart)] static long TailThrough(delegate*<long, long> target, long x) => target(Leaf(x));
    [MethodImpl(Apart)] static long Dispatch(int i) => shapes[i % 3].Area(i) + 1;
    [MethodImpl(Apart)] static long First(long* words) => words[0];

    [MethodImpl(Apart)]
    static long Loop(int count)
    {
        long sum = 0;
        for (int i = 0; i < count; i++)
            sum += i % 32 == 0 ? Leaf(sum) : i;
        return sum;
    }

    [MethodImpl(Apart)]
    static long Probed(long x)
    {
        Large large;
        large.Words[0] = x;
        return First(large.Words) + x;
    }

    [MethodImpl(Apart)]
    static long Allocating(int count)
    {
        long* words = stackalloc long[count];
        return First(words) + count;
    }

    [MethodImpl(Apart)]
    static long Finally(long x)
    {
        try { return Leaf(x); }
        finally { kept = Leaf(x); }
    }

    [MethodImpl(Apart)]
    static long Switch(int i) => i + i switch
    {
        0 => Leaf(3), 1 => Tail(5), 2 => Leaf(7) * 2, 3 => 11, 4 => Tail(13) - 1, _ => 0,
    };

    static void EmitBody(ILGenerator il)
    {
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Math).GetMethod("Abs", new[] { typeof(long) }));
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
    }

    static Func<long, long> EmitDynamic()
    {
        var method = new DynamicMethod("Transient", typeof(long), new[] { typeof(long) });
        EmitBody(method.GetILGenerator());
        return method.CreateDelegate<Func<long, long>>();
    }

    static Func<long, long> EmitCollectible()
    {
        var type = AssemblyBuilder.DefineDynamicAssembly(new("Plugin"), AssemblyBuilderAccess.RunAndCollect)
            .DefineDynamicModule("Plugin").DefineType("Plugin");
        var attributes = System.Reflection.MethodAttributes.Public | System.Reflection.MethodAttributes.Static;
        EmitBody(type.DefineMethod("Collectible", attributes, typeof(long), new[] { typeof(long) }).GetILGenerator());
        return type.CreateType().GetMethod("Collectible").CreateDelegate<Func<long, long>>();
    }
}
