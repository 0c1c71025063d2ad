using System.Reflection.Emit;
using System.Runtime.CompilerServices;

namespace Workload;

// Methods made at run time, which the runtime frees with their delegates.
static class Emitted
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Many(int count)
    {
        var alive = new List<Func<int, int>>();
        for (int i = 0; i < count; i++)
        {
            alive.Add(Define($"Many{i}"));
            alive[i](1);
        }
    }

    // Each runs once and is then garbage.
    public static void Churn(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Define($"Churn{i}")(1);
            if (i % 2000 == 0)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
    }

    // Occupant0, Occupant1... each run for `ms` and are freed before the next is compiled, so they share an address.
    public static void Successive(int ms, int count)
    {
        // An empty code heap would be given back, and the next one would lie elsewhere.
        Func<int, int> anchor = Define("Anchor");
        anchor(1);
        for (int i = 0; i < count; i++)
        {
            Occupy($"Occupant{i}", ms);
            // A dynamic method's code is freed by a finalizer that has to run more than once.
            for (int pass = 0; pass < 4; pass++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }
        GC.KeepAlive(anchor);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Occupy(string name, int ms)
    {
        Func<int, int> method = Define(name);
        Laps.Start();
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            method(Cpu.Slice);
        Laps.End(name);
    }

    // turns => Cpu.Spin(turns) + 1
    static Func<int, int> Define(string name)
    {
        var method = new DynamicMethod(name, typeof(int), new[] { typeof(int) }, typeof(Emitted).Module);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldarg_0);
        il.Emit(OpCodes.Call, typeof(Cpu).GetMethod(nameof(Cpu.Spin)));
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Add);
        il.Emit(OpCodes.Ret);
        return method.CreateDelegate<Func<int, int>>();
    }
}
