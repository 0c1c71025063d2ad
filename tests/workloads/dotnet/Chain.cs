using System.Runtime;
using System.Runtime.CompilerServices;

namespace Workload;

// Thirty one-line methods. Once optimised they keep no frame pointer; the addition rules out a tail call.
static class Chain
{
    const int QuietMs = 500;

    // Calls the chain until the JIT has been quiet for several times its tiering delay.
    public static void TierUp()
    {
        long compiled;
        do
        {
            compiled = JitInfo.GetCompiledMethodCount();
            for (long end = Environment.TickCount64 + QuietMs; Environment.TickCount64 < end;)
                Link01(1000);
        } while (JitInfo.GetCompiledMethodCount() != compiled);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Run(int ms)
    {
        for (long end = Cpu.ThreadMs + ms; Cpu.ThreadMs < end;)
            Link01(Cpu.Slice);
    }

    [MethodImpl(MethodImplOptions.NoInlining)] static int Link01(int turns) => Link02(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link02(int turns) => Link03(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link03(int turns) => Link04(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link04(int turns) => Link05(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link05(int turns) => Link06(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link06(int turns) => Link07(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link07(int turns) => Link08(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link08(int turns) => Link09(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link09(int turns) => Link10(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link10(int turns) => Link11(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link11(int turns) => Link12(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link12(int turns) => Link13(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link13(int turns) => Link14(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link14(int turns) => Link15(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link15(int turns) => Link16(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link16(int turns) => Link17(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link17(int turns) => Link18(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link18(int turns) => Link19(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link19(int turns) => Link20(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link20(int turns) => Link21(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link21(int turns) => Link22(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link22(int turns) => Link23(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link23(int turns) => Link24(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link24(int turns) => Link25(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link25(int turns) => Link26(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link26(int turns) => Link27(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link27(int turns) => Link28(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link28(int turns) => Link29(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link29(int turns) => Link30(turns) + 1;
    [MethodImpl(MethodImplOptions.NoInlining)] static int Link30(int turns) => Cpu.Spin(turns) + 1;
}
