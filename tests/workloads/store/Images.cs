using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Store;

static class Images
{
    static readonly byte[] Picture = new byte[512 << 10];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Resize(int id)
    {
        int size = Incidents.Has("native-leak") ? Picture.Length : 4096;
        IntPtr pixels = Marshal.AllocHGlobal(size); // guilty: native-leak
        Marshal.Copy(Picture, 0, pixels, size);
        int corner = Marshal.ReadByte(pixels, id % size);
        if (!Incidents.Has("native-leak"))
            Marshal.FreeHGlobal(pixels);
        return corner;
    }
}
