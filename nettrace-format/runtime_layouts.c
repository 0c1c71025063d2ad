#include "nettrace-format/runtime_layouts.h"

// clang-format off
#define U8(name) { name, FIELD_U8, 0 }
#define U16(name) { name, FIELD_U16, 0 }
#define U32(name) { name, FIELD_U32, 0 }
#define U64(name) { name, FIELD_U64, 0 }
#define HEX16(name) { name, FIELD_U16, FIELD_COUNT_HEX }
#define HEX32(name) { name, FIELD_U32, FIELD_COUNT_HEX }
#define HEX64(name) { name, FIELD_U64, FIELD_COUNT_HEX }
#define BOOL(name) { name, FIELD_BOOL32, 0 }
#define REAL(name) { name, FIELD_DOUBLE, 0 }
#define TEXT(name) { name, FIELD_UTF16Z, 0 }
#define GUID(name) { name, FIELD_GUID, 0 }
#define VARINT(name) { name, FIELD_VARUINT, 0 }
#define HEX_VARINT(name) { name, FIELD_VARUINT, FIELD_COUNT_HEX }
#define UTF8(name) { name, FIELD_ARRAY, 0 }, { "", FIELD_UTF8_UNIT, 0 }
#define CLR U16("ClrInstanceID")
#define FIELDS(...) (const struct field[]){ __VA_ARGS__ }, ARRAY_SIZE(((const struct field[]){ __VA_ARGS__ }))
#define NO_FIELDS NULL, 0

#define GENERATION(n) U64("GenerationSize" #n), U64("TotalPromotedSize" #n)
#define GC_START U32("Count"), U32("Depth"), U32(field_gc_reason), U32(field_gc_type), CLR
#define HEAP_STATS GENERATION(0), GENERATION(1), GENERATION(2), GENERATION(3), U64("FinalizationPromotedSize"), \
	U64("FinalizationPromotedCount"), U32("PinnedObjectCount"), U32("SinkBlockCount"), U32("GCHandleCount"), CLR
#define ALLOCATION_TICK U32("AllocationAmount"), U32(field_allocation_kind), CLR, U64("AllocationAmount64"), \
	HEX64("TypeID"), TEXT("TypeName"), U32("HeapIndex")
#define GLOBAL_HISTORY U64("FinalYoungestDesired"), U32("NumHeaps"), U32("CondemnedGeneration"), \
	U32("Gen0ReductionCount"), U32(field_gc_reason), HEX32("GlobalMechanisms"), CLR, U32("PauseMode"), \
	U32("MemoryPressure")
#define HANDLER HEX64("EntryEIP"), HEX64("MethodID"), TEXT("MethodName"), CLR
#define WORKER_THREADS U32("ActiveWorkerThreadCount"), U32("RetiredWorkerThreadCount"), CLR
#define METHOD HEX64("MethodID"), HEX64("ModuleID"), HEX64("MethodStartAddress"), U32("MethodSize"), \
	HEX32("MethodToken"), HEX32("MethodFlags")
#define METHOD_NAME TEXT("MethodNamespace"), TEXT("MethodName"), TEXT("MethodSignature")
#define IL_MAP HEX64("MethodID"), U64("ReJITID"), U8("MethodExtent"), U16("CountOfMapEntries")
#define MODULE_PATHS HEX32("ModuleFlags"), U32("Reserved1"), TEXT("ModuleILPath"), TEXT("ModuleNativePath"), CLR
#define MODULE HEX64("ModuleID"), HEX64("AssemblyID"), MODULE_PATHS
#define PDBS GUID("ManagedPdbSignature"), U32("ManagedPdbAge"), TEXT("ManagedPdbBuildPath"), \
	GUID("NativePdbSignature"), U32("NativePdbAge"), TEXT("NativePdbBuildPath")
#define DOMAIN_MODULE HEX64("ModuleID"), HEX64("AssemblyID"), HEX64("AppDomainID"), MODULE_PATHS
#define ASSEMBLY HEX64("AssemblyID"), HEX64("AppDomainID"), HEX64("BindingID"), HEX32("AssemblyFlags"), \
	TEXT("FullyQualifiedAssemblyName"), CLR
#define APP_DOMAIN HEX64("AppDomainID"), HEX32("AppDomainFlags"), TEXT("AppDomainName"), U32("AppDomainIndex"), CLR
#define VERSION(part) U16(part "MajorVersion"), U16(part "MinorVersion"), U16(part "BuildNumber"), U16(part "QfeNumber")
#define RUNTIME_START CLR, U16("Sku"), VERSION("Bcl"), VERSION("VM"), HEX32("StartupFlags"), U8("StartupMode"), \
	TEXT("CommandLine"), GUID("ComObjectGuid"), TEXT("RuntimeDllPath")
#define ASSEMBLY_LOAD CLR, TEXT("AssemblyName"), TEXT("AssemblyPath"), TEXT("RequestingAssembly"), \
	TEXT("AssemblyLoadContext"), TEXT("RequestingAssemblyLoadContext")
#define ASSEMBLY_RESULT TEXT("ResultAssemblyName"), TEXT("ResultAssemblyPath")
#define PROCESS VARINT("NamespaceId"), UTF8("Name"), UTF8("NamespaceName")

#define METHOD_ROWS(id, name) \
	{ id, 1, name, FIELDS(METHOD, METHOD_NAME, CLR) }, \
	{ id, 2, name, FIELDS(METHOD, METHOD_NAME, CLR, U64("ReJITID")) }
#define MODULE_ROWS(id, name) { id, 1, name, FIELDS(MODULE) }, { id, 2, name, FIELDS(MODULE, PDBS) }

static const struct built_in_event runtime[] = {
	{ 1, 1, "GC/Start", FIELDS(GC_START) },
	{ 1, 2, "GC/Start", FIELDS(GC_START, U64("ClientSequenceNumber")) },
	{ 2, 1, "GC/Stop", FIELDS(U32("Count"), U32("Depth"), CLR) },
	{ 3, 1, "GC/RestartEEStop", FIELDS(CLR) },
	{ 4, 1, "GC/HeapStats", FIELDS(HEAP_STATS) },
	{ 4, 2, "GC/HeapStats", FIELDS(HEAP_STATS, GENERATION(4)) },
	{ 5, 1, "GC/CreateSegment", FIELDS(HEX64("Address"), U64("Size"), U32("Type"), CLR) },
	{ 6, 1, "GC/FreeSegment", FIELDS(HEX64("Address"), CLR) },
	{ 7, 1, "GC/RestartEEStart", FIELDS(CLR) },
	{ 8, 1, "GC/SuspendEEStop", FIELDS(CLR) },
	{ 9, 1, "GC/SuspendEEStart", FIELDS(U32(field_suspend_reason), U32("Count"), CLR) },
	{ 10, 2, "GC/AllocationTick", FIELDS(ALLOCATION_TICK) },
	{ 10, 3, "GC/AllocationTick", FIELDS(ALLOCATION_TICK, HEX64("Address")) },
	{ 10, 4, "GC/AllocationTick", FIELDS(ALLOCATION_TICK, HEX64("Address"), U64("ObjectSize")) },
	{ 11, 1, "GC/CreateConcurrentThread", FIELDS(CLR) },
	{ 12, 1, "GC/TerminateConcurrentThread", FIELDS(CLR) },
	{ 13, 1, "GC/FinalizersStop", FIELDS(U32("Count"), CLR) },
	{ 14, 1, "GC/FinalizersStart", FIELDS(CLR) },
	{ 15, 0, "Type/BulkType", FIELDS(U32("Count"), CLR) },
	{ 16, 0, "GC/BulkRootEdge", NO_FIELDS },
	{ 17, 0, "GC/BulkRootConditionalWeakTableElementEdge", NO_FIELDS },
	{ 18, 0, "GC/BulkNode", NO_FIELDS },
	{ 19, 0, "GC/BulkEdge", NO_FIELDS },
	{ 20, 0, "GC/SampledObjectAllocation", NO_FIELDS },
	{ 21, 0, "GC/BulkSurvivingObjectRanges", NO_FIELDS },
	{ 22, 0, "GC/BulkMovedObjectRanges", NO_FIELDS },
	{ 23, 0, "GC/GenerationRange", NO_FIELDS },
	{ 29, 0, "GC/FinalizeObject", FIELDS(HEX64("TypeID"), HEX64("ObjectID"), CLR) },
	{ 30, 0, "GC/SetGCHandle",
	  FIELDS(HEX64("HandleID"), HEX64("ObjectID"), U32("Kind"), U32("Generation"), HEX64("AppDomainID"), CLR) },
	{ 31, 0, "GC/DestoryGCHandle", FIELDS(HEX64("HandleID"), CLR) }, // TraceEvent's spelling.
	{ 32, 0, "GC/SampledObjectAllocation", NO_FIELDS },
	{ 33, 0, "GC/PinObjectAtGCTime",
	  FIELDS(HEX64("HandleID"), HEX64("ObjectID"), U64("ObjectSize"), TEXT("TypeName"), CLR) },
	{ 35, 0, "GC/Triggered", FIELDS(U32(field_gc_reason), CLR) },
	{ 38, 0, "GC/BulkRootStaticVar", NO_FIELDS },
	{ 39, 0, "GC/DynamicEvent", FIELDS(TEXT("Name"), U32("DataSize")) },
	{ 50, 0, "ThreadPoolWorkerThread/Start", FIELDS(WORKER_THREADS) },
	{ 51, 0, "ThreadPoolWorkerThread/Stop", FIELDS(WORKER_THREADS) },
	{ 54, 0, "ThreadPoolWorkerThreadAdjustment/Sample", FIELDS(REAL("Throughput"), CLR) },
	{ 55, 0, "ThreadPoolWorkerThreadAdjustment/Adjustment",
	  FIELDS(REAL("AverageThroughput"), U32("NewWorkerThreadCount"), U32(field_pool_reason), CLR) },
	{ 56, 0, "ThreadPoolWorkerThreadAdjustment/Stats", NO_FIELDS },
	{ 57, 0, "ThreadPoolWorkerThread/Wait", FIELDS(WORKER_THREADS) },
	{ 58, 0, "YieldProcessorMeasurement", FIELDS(CLR, REAL("NsPerYield"), REAL("EstablishedNsPerYield")) },
	{ 59, 0, "ThreadPoolMinMaxThreads",
	  FIELDS(U16("MinWorkerThreads"), U16("MaxWorkerThreads"), U16("MinIOCompletionThreads"),
		 U16("MaxIOCompletionThreads"), CLR) },
	{ 60, 0, "ThreadPoolWorkingThreadCount/Start", FIELDS(U32("Count"), CLR) },
	{ 61, 0, "ThreadPool/Enqueue", NO_FIELDS },
	{ 62, 0, "ThreadPool/Dequeue", NO_FIELDS },
	{ 63, 0, "ThreadPool/IOEnqueue", NO_FIELDS },
	{ 64, 0, "ThreadPool/IODequeue", NO_FIELDS },
	{ 65, 0, "ThreadPool/IOPack", NO_FIELDS },
	{ 70, 0, "Thread/Creating", FIELDS(HEX64("ID"), CLR) },
	{ 71, 0, "Thread/Running", FIELDS(HEX64("ID"), CLR) },
	{ 72, 0, "Method/MethodDetails", NO_FIELDS },
	{ 73, 0, "TypeLoad/Start", NO_FIELDS },
	{ 74, 0, "TypeLoad/Stop", NO_FIELDS },
	{ 80, 1, "Exception/Start",
	  FIELDS(TEXT("ExceptionType"), TEXT("ExceptionMessage"), HEX64("ExceptionEIP"), HEX32("ExceptionHRESULT"),
		 HEX16("ExceptionFlags"), CLR) },
	{ 81, 1, "Contention/Start", FIELDS(U8(field_contention_flags), CLR) },
	{ 81, 2, "Contention/Start",
	  FIELDS(U8(field_contention_flags), CLR, HEX64("LockID"), HEX64("AssociatedObjectID"),
		 U64("LockOwnerThreadID")) },
	{ 85, 0, "AppDomainResourceManagement/ThreadCreated",
	  FIELDS(HEX64("ManagedThreadID"), HEX64("AppDomainID"), HEX32("Flags"), U32("ManagedThreadIndex"),
		 U32("OSThreadID"), CLR) },
	{ 86, 0, "AppDomainResourceManagement/ThreadTerminated",
	  FIELDS(HEX64("ManagedThreadID"), HEX64("AppDomainID"), CLR) },
	{ 88, 0, "ILStub/StubGenerated", NO_FIELDS },
	{ 90, 0, "Contention/LockCreated", FIELDS(HEX64("LockID"), HEX64("AssociatedObjectID"), CLR) },
	{ 91, 0, "Contention/Stop", FIELDS(U8(field_contention_flags), CLR) },
	{ 91, 1, "Contention/Stop", FIELDS(U8(field_contention_flags), CLR, REAL("DurationNs")) },
	{ 141, 1, "Method/Load", FIELDS(METHOD, CLR) },
	{ 142, 1, "Method/Unload", FIELDS(METHOD, CLR) },
	METHOD_ROWS(143, "Method/LoadVerbose"),
	METHOD_ROWS(144, "Method/UnloadVerbose"),
	{ 145, 1, "Method/JittingStarted",
	  FIELDS(HEX64("MethodID"), HEX64("ModuleID"), HEX32("MethodToken"), U32("MethodILSize"), METHOD_NAME, CLR) },
	{ 146, 0, "Method/MemoryAllocatedForJitCode",
	  FIELDS(HEX64("MethodID"), HEX64("ModuleID"), U64("JitHotCodeRequestSize"), U64("JitRODataRequestSize"),
		 U64("AllocatedSizeForJitCode"), HEX32("JitAllocFlag"), CLR) },
	{ 151, 1, "Loader/DomainModuleLoad", FIELDS(DOMAIN_MODULE) },
	MODULE_ROWS(152, "Loader/ModuleLoad"),
	MODULE_ROWS(153, "Loader/ModuleUnload"),
	{ 154, 1, "Loader/AssemblyLoad", FIELDS(ASSEMBLY) },
	{ 155, 1, "Loader/AssemblyUnload", FIELDS(ASSEMBLY) },
	{ 156, 1, "Loader/AppDomainLoad", FIELDS(APP_DOMAIN) },
	{ 157, 1, "Loader/AppDomainUnload", FIELDS(APP_DOMAIN) },
	{ 159, 0, "Method/R2RGetEntryPoint", FIELDS(HEX64("MethodID"), METHOD_NAME, HEX64("EntryPoint"), CLR) },
	{ 160, 0, "Method/R2RGetEntryPointStart", FIELDS(HEX64("MethodID"), CLR) },
	{ 185, 0, "Method/InliningSucceeded", NO_FIELDS },
	{ 187, 0, "Runtime/Start", FIELDS(RUNTIME_START) },
	{ 188, 0, "Method/TailCallSucceeded", NO_FIELDS },
	{ 190, 0, "Method/ILToNativeMap", FIELDS(IL_MAP) },
	{ 192, 0, "Method/InliningFailed", NO_FIELDS },
	{ 200, 0, "GC/IncreaseMemoryPressure", FIELDS(U64("BytesAllocated"), CLR) },
	{ 201, 0, "GC/DecreaseMemoryPressure", FIELDS(U64("BytesFreed"), CLR) },
	{ 202, 0, "GC/MarkWithType", FIELDS(U32("HeapNum"), CLR, U32("Type"), U64("Bytes")) },
	{ 203, 0, "GC/Join", NO_FIELDS },
	{ 204, 3, "GC/PerHeapHistory",
	  FIELDS(CLR, U64("FreeListAllocated"), U64("FreeListRejected"), U64("EndOfSegAllocated"),
		 U64("CondemnedAllocated"), U64("PinnedAllocated"), U64("PinnedAllocatedAdvance"),
		 U32("RunningFreeListEfficiency"), HEX32("CondemnReasons0"), HEX32("CondemnReasons1"),
		 HEX32("CompactMechanisms"), HEX32("ExpandMechanisms"), U32("HeapIndex"), U64("ExtraGen0Commit"),
		 U32("Count")) },
	{ 205, 2, "GC/GlobalHeapHistory", FIELDS(GLOBAL_HISTORY) },
	{ 205, 3, "GC/GlobalHeapHistory", FIELDS(GLOBAL_HISTORY, HEX32("CondemnReasons0"), HEX32("CondemnReasons1")) },
	{ 208, 0, "GC/LOHCompact", NO_FIELDS },
	{ 209, 0, "GC/FitBucketInfo", NO_FIELDS },
	{ 250, 0, "ExceptionCatch/Start", FIELDS(HANDLER) },
	{ 251, 0, "ExceptionCatch/Stop", NO_FIELDS },
	{ 252, 0, "ExceptionFinally/Start", FIELDS(HANDLER) },
	{ 253, 0, "ExceptionFinally/Stop", NO_FIELDS },
	{ 254, 0, "ExceptionFilter/Start", FIELDS(HANDLER) },
	{ 255, 0, "ExceptionFilter/Stop", NO_FIELDS },
	{ 256, 0, "Exception/Stop", NO_FIELDS },
	{ 280, 0, "TieredCompilation/Settings", FIELDS(CLR, HEX32("Flags")) },
	{ 281, 0, "TieredCompilation/Pause", FIELDS(CLR) },
	{ 282, 0, "TieredCompilation/Resume", FIELDS(CLR, U32("NewMethodCount")) },
	{ 283, 0, "TieredCompilation/BackgroundJitStart", FIELDS(CLR, U32("PendingMethodCount")) },
	{ 284, 0, "TieredCompilation/BackgroundJitStop",
	  FIELDS(CLR, U32("PendingMethodCount"), U32("JittedMethodCount")) },
	{ 290, 0, "AssemblyLoader/Start", FIELDS(ASSEMBLY_LOAD) },
	{ 291, 0, "AssemblyLoader/Stop", FIELDS(ASSEMBLY_LOAD, BOOL("Success"), ASSEMBLY_RESULT, BOOL("Cached")) },
	{ 292, 0, "AssemblyLoader/ResolutionAttempted",
	  FIELDS(CLR, TEXT("AssemblyName"), U16("Stage"), TEXT("AssemblyLoadContext"), U16("Result"), ASSEMBLY_RESULT,
		 TEXT("ErrorMessage")) },
	{ 293, 0, "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked", NO_FIELDS },
	{ 294, 0, "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked", NO_FIELDS },
	{ 295, 0, "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked", NO_FIELDS },
	{ 296, 0, "AssemblyLoader/KnownPathProbed", FIELDS(CLR, TEXT("FilePath"), U16("Source"), HEX32("Result")) },
	{ 301, 0, "WaitHandleWait/Start", FIELDS(U8(field_wait_source), HEX64("AssociatedObjectID"), CLR) },
	{ 302, 0, "WaitHandleWait/Stop", FIELDS(CLR) },
	{ 303, 0, "AllocationSampling/AllocationSampled",
	  FIELDS(U32(field_allocation_kind), CLR, HEX64("TypeID"), TEXT("TypeName"), HEX64("Address"),
		 U64("ObjectSize"), U64("SampledByteOffset")) },
};

static const struct built_in_event rundown[] = {
	{ 10, 0, "GC/SettingsRundown", NO_FIELDS },
	METHOD_ROWS(143, "Method/DCStartVerbose"),
	METHOD_ROWS(144, "Method/DCStopVerbose"),
	{ 145, 1, "Method/DCStartComplete", FIELDS(CLR) },
	{ 146, 1, "Method/DCStopComplete", FIELDS(CLR) },
	{ 147, 1, "Method/DCStartInit", FIELDS(CLR) },
	{ 148, 1, "Method/DCStopInit", FIELDS(CLR) },
	{ 149, 0, "Method/ILToNativeMapDCStart", FIELDS(IL_MAP) },
	{ 150, 0, "Method/ILToNativeMapDCStop", FIELDS(IL_MAP) },
	{ 151, 1, "Loader/DomainModuleDCStart", FIELDS(DOMAIN_MODULE) },
	{ 152, 1, "Loader/DomainModuleDCStop", FIELDS(DOMAIN_MODULE) },
	MODULE_ROWS(153, "Loader/ModuleDCStart"),
	MODULE_ROWS(154, "Loader/ModuleDCStop"),
	{ 155, 1, "Loader/AssemblyDCStart", FIELDS(ASSEMBLY) },
	{ 156, 1, "Loader/AssemblyDCStop", FIELDS(ASSEMBLY) },
	{ 157, 1, "Loader/AppDomainDCStart", FIELDS(APP_DOMAIN) },
	{ 158, 1, "Loader/AppDomainDCStop", FIELDS(APP_DOMAIN) },
	{ 159, 0, "Loader/ThreadDCStop", NO_FIELDS },
	{ 187, 0, "Runtime/Start", FIELDS(RUNTIME_START) },
	{ 280, 0, "TieredCompilationRundown/SettingsDCStart", FIELDS(CLR, HEX32("Flags")) },
};

static const struct built_in_event sampler[] = {
	{ 0, 0, "Thread/Sample", FIELDS(U32("Type")) },
};

// collect-linux declares each text of these as one character, so readers ignore what is declared.
static const struct built_in_event universal[] = {
	{ 0, 0, "ExistingProcess", FIELDS(PROCESS) },
	{ 1, 0, "ProcessCreate", FIELDS(PROCESS) },
	{ 2, 0, "ProcessExit", NO_FIELDS },
	{ 3, 0, "ProcessMapping",
	  FIELDS(VARINT("Id"), HEX_VARINT("StartAddress"), HEX_VARINT("EndAddress"), HEX_VARINT("FileOffset"),
		 UTF8("FileName"), VARINT("MetadataId")) },
	{ 4, 0, "ProcessSymbol",
	  FIELDS(VARINT("Id"), VARINT("MappingId"), HEX_VARINT("StartAddress"), HEX_VARINT("EndAddress"), UTF8("Name")) },
	{ 5, 0, "ProcessMappingMetadata", FIELDS(VARINT("Id"), UTF8("SymbolMetadata"), UTF8("VersionMetadata")) },
};
// clang-format on

const struct built_in_provider built_in_providers[] = {
	{ PROVIDER_RUNTIME, runtime, ARRAY_SIZE(runtime) },
	{ PROVIDER_RUNDOWN, rundown, ARRAY_SIZE(rundown) },
	{ PROVIDER_SAMPLER, sampler, ARRAY_SIZE(sampler) },
	{ PROVIDER_SYSTEM, universal, ARRAY_SIZE(universal) },
	{ 0 },
};
