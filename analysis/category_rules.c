#include "analysis/category_rules.h"

#include "base/text.h"

// The first rule of a table that has a matching pattern holds.
struct rule {
	enum category category;
	const char *patterns;
};

// Names come from the recorder (in brackets, CORINFO_HELP_*, and the runtime's tables of FCalls and QCalls), from perf
// maps, and from the runtime's debug file. A function that serves many kinds of work, such as a lock, has no rule.
static const struct rule runtime_functions[] = {
	{ CATEGORY_GC, "[garbage collection]|[suspending threads]|GCInterface_Collect|GCInterface::Collect|"
		       "*GCHeap::GarbageCollect|*gc_heap::garbage_collect|*gc_heap::gc1|*gc_thread_function|"
		       "*gc_heap::wait_for_gc_done|*GCHeap::WaitUntilGCComplete|ThreadSuspend::|"
		       "Thread::RareDisablePreemptiveGC|HandleSuspendForInterrupt|CORINFO_HELP_POLL_GC|"
		       "CORINFO_HELP_STOP_FOR_GC|JIT_PollGC|JIT_RareDisableHelper|ThreadNative_PollGC|"
		       "RhpCollect|RhpGcPoll|RhpWaitForGC|Thread::WaitForGC|ThreadStore::SuspendAllThreads" },
	{ CATEGORY_ALLOCATION,
	  "[allocat|CORINFO_HELP_NEW|CORINFO_HELP_BOX|CORINFO_HELP_STRCNS|JIT_New|JIT_Box|RhpNew|RhNew|RhpGcAlloc|"
	  "RhAllocateNew|"
	  "AllocateObject|AllocateSzArray|AllocateArrayEx|AllocateString|FramedAllocateString|*GCHeap::Alloc|"
	  "*gc_heap::allocate_more_space|*gc_heap::try_allocate_more_space|*FastAllocateString|*AllocateNewArray|"
	  "*_InternalAlloc|*::InternalAlloc|ObjectNative_AllocateUninitializedClone|Array_CreateInstance" },
	{ CATEGORY_EXCEPTIONS,
	  "[exception dispatch]|CORINFO_HELP_THROW|CORINFO_HELP_RETHROW|CORINFO_HELP_RNGCHKFAIL|CORINFO_HELP_OVERFLOW|"
	  "IL_Throw|IL_Rethrow|RhpThrow|RhpRethrow|RhpSfi|SfiInit|SfiNext|EHEnum|CallCatchFunclet|CallFinallyFunclet|"
	  "CallFilterFunclet|AppendExceptionStackFrame|DispatchManagedException|UnwindManagedExceptionPass|"
	  "ProcessCLRException|RaiseTheException|HandleHardwareException|ExceptionTracker::|ExceptionNative|"
	  "System.Exception::|CORINFO_HELP_EE_PERSONALITY_ROUTINE|RhpEHEnum|RhpCallCatchFunclet|"
	  "RhpCallFinallyFunclet|RhpCallFilterFunclet|RhpCopyContextFromExInfo|HardwareExceptionHandler|SIGSEGVHandler|"
	  "SIGFPEHandler" },
	{ CATEGORY_LOCKS,
	  "CORINFO_HELP_MON_|JIT_Mon|System.Threading.Monitor::|Monitor_|ObjectNative::Monitor|AwareLock::|"
	  "*ObjMonitor" },
	{ CATEGORY_JIT, "[compiling a method]|[tiered compilation]|[call counting stub]|CORINFO_HELP_PATCHPOINT|"
			"CORINFO_HELP_PARTIAL_COMPILATION|*PROFILE32|*PROFILE64|JIT_Patchpoint|*Profile32|*Profile64|"
			"UnsafeJitFunction|MethodDesc::JitCompileCode|TieredCompilationManager::|CallCountingManager::|"
			"OnCallThresholdReached|*CallCountingStub|ReflectionInvocation_CompileMethod" },
	{ CATEGORY_INTEROP,
	  "[binding a native call]|*_PINVOKE|JIT_PInvoke|JIT_ReversePInvoke|JIT_InitPInvokeFrame|NDirect|PInvoke|"
	  "GenericPInvokeCalli|MarshalNative|StubHelpers|NativeLibrary|TheUMEntryPrestub|"
	  "System.Runtime.InteropServices.Marshal::|System.StubHelpers." },
	// The prestub loads what a method needs, and finds its precompiled code. Compiling lies further in.
	{ CATEGORY_TYPE_LOADING,
	  "[type loading]|[prestub]|[binding precompiled code]|CORINFO_HELP_INITCLASS|CORINFO_HELP_INITINSTCLASS|"
	  "CORINFO_HELP_RUNTIMEHANDLE|ThePreStub|PreStubWorker|DelayLoad_|ExternalMethodFixupWorker|"
	  "DynamicHelperWorker|ClassLoader::Load|MethodTableBuilder::|MethodTable::DoFullyLoad|"
	  "MethodTable::DoRunClassInit|AppDomain::LoadAssembly|AssemblySpec::Load|AssemblyNative|"
	  "InitClassHelper|JIT_GenericHandle|GenericHandleWorker|RuntimeTypeHandle_Instantiate|RuntimeTypeHandle_"
	  "Make" },
	{ CATEGORY_TRACING, "[diagnostics server]|ep_|ds_|EventPipe|ETW::|FireEtw|UserEventsWrite|LogThreadPool" },
	{ CATEGORY_RUNTIME, "[resolving an interface call]|coreclr_initialize|coreclr_shutdown" },
};

static const struct rule framework_methods[] = {
	{ CATEGORY_GC, "System.Runtime.InternalCalls.RhCollect" },
	{ CATEGORY_EXCEPTIONS, "System.Runtime.EH|System.Runtime.StackFrameIterator|System.Runtime.ExceptionServices.|"
			       "System.Exception.|System.Exception:|System.Diagnostics.StackTrace|"
			       "System.Diagnostics.StackFrame" },
	{ CATEGORY_LOCKS, "System.Threading.Monitor|System.Threading.Lock|System.Threading.SpinLock|"
			  "System.Threading.ReaderWriterLock|System.Threading.SemaphoreSlim|System.Threading.Mutex|"
			  "System.Threading.ObjectHeader" },
	{ CATEGORY_ALLOCATION,
	  "System.GC.Allocate|System.GC.<Allocate|System.String.FastAllocateString|"
	  "System.RuntimeTypeHandle.InternalAlloc|System.Runtime.CompilerServices.CastHelpers.Box" },
	{ CATEGORY_INTEROP,
	  "System.StubHelpers.|System.Runtime.InteropServices.Marshal.|"
	  "System.Runtime.InteropServices.Marshalling.|System.Runtime.InteropServices.NativeLibrary" },
};

static const struct rule runtime_callers[] = {
	{ CATEGORY_RUNTIME, "System.Buffer.BulkMoveWithWriteBarrier|System.String.Intern|System.String.IsInterned" },
	{ CATEGORY_ALLOCATION, "System.String." }, // It asks the runtime for nothing else.
	{ CATEGORY_GC, "System.GC.Collect|System.GC._Collect|System.GC.<_Collect|System.Threading.Thread.PollGC" },
	{ CATEGORY_TYPE_LOADING,
	  "System.RuntimeTypeHandle|System.RuntimeType.MakeGenericType|System.ModuleHandle|"
	  "System.Runtime.Loader.|System.Runtime.CompilerServices.GenericsHelpers|"
	  "System.Runtime.CompilerServices.InitHelpers|System.Reflection.RuntimeAssembly.InternalLoad" },
	{ CATEGORY_TRACING,
	  "System.Diagnostics.Tracing.EventPipe|System.Diagnostics.Tracing.NativeRuntimeEventSource" },
};

// Linux cuts a thread's name at 15 bytes.
static const struct rule threads[] = {
	{ CATEGORY_GC, ".NET Server GC|.NET BGC" },
	{ CATEGORY_JIT, ".NET Tiered" },
	{ CATEGORY_TRACING, ".NET EventPipe" },
};

static enum category find_category(const struct rule *rules, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (text_matches_any(name, rules[i].patterns))
			return rules[i].category;
	return CATEGORY_UNKNOWN;
}

enum category category_of_runtime_function(const char *name)
{
	return find_category(runtime_functions, ARRAY_SIZE(runtime_functions), name);
}

enum category category_of_framework_method(const char *name)
{
	return find_category(framework_methods, ARRAY_SIZE(framework_methods), name);
}

enum category category_of_runtime_call(const char *caller)
{
	return category_of_framework_method(caller)
		       ?: find_category(runtime_callers, ARRAY_SIZE(runtime_callers), caller);
}

enum category category_of_thread(const char *name)
{
	return find_category(threads, ARRAY_SIZE(threads), name);
}
