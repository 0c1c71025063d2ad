// For each line of input, works in each kind of function that the F# compiler makes.
module Shop.Basket

open System.Runtime.CompilerServices

let mutable total = 0L

[<MethodImpl(MethodImplOptions.NoInlining)>]
let addUp turns =
    for i in 1 .. turns do total <- total * 31L + int64 i
    total % 1000L

[<MethodImpl(MethodImplOptions.NoInlining)>]
let mapped turns = [ turns; turns ] |> Seq.map (fun part -> addUp (part / 2) + 1L) |> Seq.sum

[<MethodImpl(MethodImplOptions.NoInlining)>]
let nested turns =
    let rec loop left = if left = 0 then 0L else addUp (turns / 2) + loop (left - 1)
    loop 2 + 1L

let sequence turns = seq { for _ in 1 .. 2 do yield addUp (turns / 2) }

let inTask turns = task {
    let! one = System.Threading.Tasks.Task.FromResult 1L
    return addUp (turns + 1) + one }

let inAsync turns = async {
    let! one = async { return 1L }
    return addUp (turns + 2) + one }

[<MethodImpl(MethodImplOptions.NoInlining)>]
let (+++) left right = addUp left + int64 (right: int)

[<MethodImpl(MethodImplOptions.NoInlining)>]
let (|Cheap|Dear|) turns = if addUp turns % 2L = 0L then Cheap else Dear

[<MethodImpl(MethodImplOptions.NoInlining)>]
let ``with spaces (and more)`` turns = addUp turns + 1L

// Has more arguments than registers, so the runtime's helper makes its tail call.
[<MethodImpl(MethodImplOptions.NoInlining)>]
let many a b c d e f g (h: int) = addUp (a + b + c + d + e + f + g + h) + 1L

[<MethodImpl(MethodImplOptions.NoInlining)>]
let tail (next: int -> int -> int64) turns = next turns 0

type Drawer<'T>(turns: int) =
    [<MethodImpl(MethodImplOptions.NoInlining)>]
    member _.Fill() = [| turns |] |> Seq.map (fun part -> addUp part + 1L) |> Seq.sum

[<EntryPoint>]
let main _ =
    let turns = 1_000_000
    printfn "ready"
    while not (isNull (stdin.ReadLine())) do
        for _ in 1 .. 40 do
            mapped turns + nested turns + Seq.sum (sequence turns) + (inTask turns).Result
            + (Async.StartImmediateAsTask(inAsync turns)).Result + (turns +++ 1)
            + (match turns with Cheap -> 1L | Dear -> 2L) + ``with spaces (and more)`` turns
            + tail (fun a b -> many a b 0 0 0 0 0 0) turns + Drawer<int>(turns).Fill() |> ignore
        printfn "{\"pid\":%d}" System.Environment.ProcessId
    0
