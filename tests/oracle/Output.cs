using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Json.Serialization;
using Microsoft.Diagnostics.Tracing;

static class Output
{
    public static readonly StreamWriter Out = new(Console.OpenStandardOutput()) { NewLine = "\n" };

    static readonly JsonSerializerOptions Json = new()
    {
        Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping,
        NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals,
    };

    public static void Print(object o) => Out.WriteLine(JsonSerializer.Serialize(o, Json));
    public static string FullName(TraceEvent e) => $"{e.ProviderName}/{e.EventName}";
    public static string OrUnknown(string s) => string.IsNullOrEmpty(s) ? "?" : s;
}
