// The events of the runtime's provider and of its rundown, as ClrEtwAll.man has them in .NET 10. Event names are
// TraceEvent's where it has any.
#include "nettrace-format/runtime_layouts.h"

#include "nettrace-format/runtime_events.h"

// clang-format off
#define METHOD HEX64("MethodID"), HEX64("ModuleID"), HEX64("MethodStartAddress"), U32("MethodSize"), \
	HEX32("MethodToken"), ENUM32("MethodFlags", METHOD_FLAGS)
#define METHOD_NAME TEXT("MethodNamespace"), TEXT("MethodName"), TEXT("MethodSignature")
#define MODULE_PATHS ENUM32("ModuleFlags", MODULE_FLAGS), U32("Reserved1"), TEXT("ModuleILPath"), \
	TEXT("ModuleNativePath")
#define MODULE HEX64("ModuleID"), HEX64("AssemblyID"), MODULE_PATHS
#define DOMAIN_MODULE HEX64("ModuleID"), HEX64("AssemblyID"), HEX64("AppDomainID"), MODULE_PATHS
#define PDBS GUID("ManagedPdbSignature"), U32("ManagedPdbAge"), TEXT("ManagedPdbBuildPath"), \
	GUID("NativePdbSignature"), U32("NativePdbAge"), TEXT("NativePdbBuildPath")
#define ASSEMBLY_V0 HEX64("AssemblyID"), HEX64("AppDomainID"), ENUM32("AssemblyFlags", ASSEMBLY_FLAGS), \
	TEXT("FullyQualifiedAssemblyName")
#define ASSEMBLY HEX64("AssemblyID"), HEX64("AppDomainID"), HEX64("BindingID"), \
	ENUM32("AssemblyFlags", ASSEMBLY_FLAGS), TEXT("FullyQualifiedAssemblyName"), CLR
#define APP_DOMAIN HEX64("AppDomainID"), ENUM32("AppDomainFlags", APP_DOMAIN_FLAGS), TEXT("AppDomainName")
#define IL_MAP HEX64("MethodID"), U64("ReJITID"), U8("MethodExtent"), LENGTH16("CountOfMapEntries"), \
	LIST("ILOffsets"), I32(""), LIST("NativeOffsets"), U32(""), CLR
#define RUNTIME_START CLR, ENUM16("Sku", RUNTIME_SKU), U16("BclMajorVersion"), U16("BclMinorVersion"), \
	U16("BclBuildNumber"), U16("BclQfeNumber"), U16("VMMajorVersion"), U16("VMMinorVersion"), \
	U16("VMBuildNumber"), U16("VMQfeNumber"), ENUM32("StartupFlags", STARTUP_FLAGS), \
	ENUM8("StartupMode", STARTUP_MODE), TEXT("CommandLine"), GUID("ComObjectGuid"), TEXT("RuntimeDllPath")
#define THREAD HEX64("ManagedThreadID"), HEX64("AppDomainID"), ENUM32("Flags", THREAD_FLAGS), \
	U32("ManagedThreadIndex"), U32("OSThreadID"), CLR
#define GC_START U32("Count"), U32("Depth"), ENUM32("Reason", GC_REASON), ENUM32("Type", GC_TYPE), CLR
#define HEAP_STATS U64("GenerationSize0"), U64("TotalPromotedSize0"), U64("GenerationSize1"), \
	U64("TotalPromotedSize1"), U64("GenerationSize2"), U64("TotalPromotedSize2"), U64("GenerationSize3"), \
	U64("TotalPromotedSize3"), U64("FinalizationPromotedSize"), U64("FinalizationPromotedCount"), \
	U32("PinnedObjectCount"), U32("SinkBlockCount"), U32("GCHandleCount")
#define ALLOCATION_TICK U32("AllocationAmount"), ENUM32("AllocationKind", ALLOCATION_KIND), CLR, \
	U64("AllocationAmount64"), POINTER("TypeID"), TEXT("TypeName"), U32("HeapIndex")
#define GLOBAL_HISTORY U64("FinalYoungestDesired"), I32("NumHeaps"), U32("CondemnedGeneration"), \
	U32("Gen0ReductionCount"), ENUM32("Reason", GC_REASON), ENUM32("GlobalMechanisms", GLOBAL_MECHANISMS), CLR, \
	ENUM32("PauseMode", PAUSE_MODE), U32("MemoryPressure")
#define CONDEMN_REASONS HEX32("CondemnReasons0"), HEX32("CondemnReasons1")
#define SAMPLED_ALLOCATION POINTER("Address"), POINTER("TypeID"), U32("ObjectCountForTypeSample"), \
	U64("TotalSizeForTypeSample"), CLR
#define BULK U32("Index"), LENGTH32("Count"), CLR
#define WORKER_THREADS U32("ActiveWorkerThreadCount"), U32("RetiredWorkerThreadCount"), CLR
#define HANDLER HEX64("EntryEIP"), HEX64("MethodID"), TEXT("MethodName"), CLR
#define BEING_COMPILED TEXT("MethodBeingCompiledNamespace"), TEXT("MethodBeingCompiledName"), \
	TEXT("MethodBeingCompiledNameSignature")
#define INLINING BEING_COMPILED, TEXT("InlinerNamespace"), TEXT("InlinerName"), TEXT("InlinerNameSignature"), \
	TEXT("InlineeNamespace"), TEXT("InlineeName"), TEXT("InlineeNameSignature")
#define TAIL_CALL BEING_COMPILED, TEXT("CallerNamespace"), TEXT("CallerName"), TEXT("CallerNameSignature"), \
	TEXT("CalleeNamespace"), TEXT("CalleeName"), TEXT("CalleeNameSignature"), BOOL("TailPrefix")
#define ASSEMBLY_LOAD CLR, TEXT("AssemblyName"), TEXT("AssemblyPath"), TEXT("RequestingAssembly"), \
	TEXT("AssemblyLoadContext"), TEXT("RequestingAssemblyLoadContext")
#define ASSEMBLY_RESULT TEXT("ResultAssemblyName"), TEXT("ResultAssemblyPath")
#define MODULE_RANGE CLR, HEX64("ModuleID"), HEX32("RangeBegin"), U32("RangeSize"), ENUM8("RangeType", RANGE_TYPE)

#define METHOD_ROWS(id, name) TWO_ROWS(id, name, METHOD), ROW(id, 2, name, METHOD, CLR, U64("ReJITID"))
#define VERBOSE_METHOD_ROWS(id, name) TWO_ROWS(id, name, METHOD, METHOD_NAME), \
	ROW(id, 2, name, METHOD, METHOD_NAME, CLR, U64("ReJITID"))
#define MODULE_ROWS(id, name) TWO_ROWS(id, name, MODULE), ROW(id, 2, name, MODULE, CLR, PDBS)
#define ASSEMBLY_ROWS(id, name) ROW(id, 0, name, ASSEMBLY_V0), ROW(id, 1, name, ASSEMBLY)
#define APP_DOMAIN_ROWS(id, name) ROW(id, 0, name, APP_DOMAIN), \
	ROW(id, 1, name, APP_DOMAIN, U32("AppDomainIndex"), CLR)
#define IL_MAP_ROWS(id, name) ROW(id, 0, name, IL_MAP), ROW(id, 1, name, IL_MAP, U64("ILVersionID"))

const struct built_in_event runtime_layouts[] = {
	ROW(1, 0, "GC/Start", U32("Count"), ENUM32("Reason", GC_REASON)),
	ROW(1, 1, "GC/Start", GC_START),
	ROW(1, 2, "GC/Start", GC_START, U64("ClientSequenceNumber")),
	ROW(2, 0, "GC/Stop", U32("Count"), U16("Depth")),
	ROW(2, 1, "GC/Stop", U32("Count"), U32("Depth"), CLR),
	TWO_EMPTY_ROWS(3, "GC/RestartEEStop"),
	TWO_ROWS(4, "GC/HeapStats", HEAP_STATS),
	ROW(4, 2, "GC/HeapStats", HEAP_STATS, CLR, U64("GenerationSize4"), U64("TotalPromotedSize4")),
	TWO_ROWS(5, "GC/CreateSegment", HEX64("Address"), U64("Size"), ENUM32("Type", SEGMENT_TYPE)),
	TWO_ROWS(6, "GC/FreeSegment", HEX64("Address")),
	TWO_EMPTY_ROWS(7, "GC/RestartEEStart"),
	TWO_EMPTY_ROWS(8, "GC/SuspendEEStop"),
	ROW(9, 0, "GC/SuspendEEStart", ENUM16("Reason", SUSPEND_REASON)),
	ROW(9, 1, "GC/SuspendEEStart", ENUM32("Reason", SUSPEND_REASON), U32("Count"), CLR),
	TWO_ROWS(10, "GC/AllocationTick", U32("AllocationAmount"), ENUM32("AllocationKind", ALLOCATION_KIND)),
	ROW(10, 2, "GC/AllocationTick", ALLOCATION_TICK),
	ROW(10, 3, "GC/AllocationTick", ALLOCATION_TICK, POINTER("Address")),
	ROW(10, 4, "GC/AllocationTick", ALLOCATION_TICK, POINTER("Address"), U64("ObjectSize")),
	TWO_EMPTY_ROWS(11, "GC/CreateConcurrentThread"),
	TWO_EMPTY_ROWS(12, "GC/TerminateConcurrentThread"),
	TWO_ROWS(13, "GC/FinalizersStop", U32("Count")),
	TWO_EMPTY_ROWS(14, "GC/FinalizersStart"),
	ROW(15, 0, "Type/BulkType", LENGTH32("Count"), CLR, STRUCTS("Values", 8), HEX64("TypeID"), HEX64("ModuleID"),
	    U32("TypeNameID"), ENUM32("Flags", TYPE_FLAGS), U8("CorElementType"), TEXT("Name"),
	    LENGTH32("TypeParameterCount"), LIST("TypeParameters"), HEX64("")),
	ROW(16, 0, "GC/BulkRootEdge", BULK, STRUCTS("Values", 4), POINTER("RootedNodeAddress"),
	    ENUM8("GCRootKind", ROOT_KIND), ENUM32("GCRootFlag", ROOT_FLAGS), POINTER("GCRootID")),
	ROW(17, 0, "GC/BulkRootConditionalWeakTableElementEdge", BULK, STRUCTS("Values", 3), POINTER("GCKeyNodeID"),
	    POINTER("GCValueNodeID"), POINTER("GCRootID")),
	ROW(18, 0, "GC/BulkNode", BULK, STRUCTS("Values", 4), POINTER("Address"), U64("Size"), HEX64("TypeID"),
	    U64("EdgeCount")),
	ROW(19, 0, "GC/BulkEdge", BULK, STRUCTS("Values", 2), POINTER("Value"), HEX32("ReferencingFieldID")),
	ROW(20, 0, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION),
	ROW(21, 0, "GC/BulkSurvivingObjectRanges", BULK, STRUCTS("Values", 2), POINTER("RangeBase"),
	    U64("RangeLength")),
	ROW(22, 0, "GC/BulkMovedObjectRanges", BULK, STRUCTS("Values", 3), POINTER("OldRangeBase"),
	    POINTER("NewRangeBase"), U64("RangeLength")),
	ROW(23, 0, "GC/GenerationRange", U8("Generation"), POINTER("RangeStart"), U64("RangeUsedLength"),
	    U64("RangeReservedLength"), CLR),
	ROW(25, 0, "GC/MarkStackRoots", U32("HeapNum"), CLR),
	ROW(26, 0, "GC/MarkFinalizeQueueRoots", U32("HeapNum"), CLR),
	ROW(27, 0, "GC/MarkHandles", U32("HeapNum"), CLR),
	ROW(28, 0, "GC/MarkCards", U32("HeapNum"), CLR),
	ROW(29, 0, "GC/FinalizeObject", POINTER("TypeID"), POINTER("ObjectID"), CLR),
	ROW(30, 0, "GC/SetGCHandle", POINTER("HandleID"), POINTER("ObjectID"), ENUM32("Kind", HANDLE_KIND),
	    U32("Generation"), HEX64("AppDomainID"), CLR),
	ROW(31, 0, "GC/DestoryGCHandle", POINTER("HandleID"), CLR), // TraceEvent's spelling.
	ROW(32, 0, "GC/SampledObjectAllocation", SAMPLED_ALLOCATION),
	ROW(33, 0, "GC/PinObjectAtGCTime", POINTER("HandleID"), POINTER("ObjectID"), U64("ObjectSize"),
	    TEXT("TypeName"), CLR),
	ROW(35, 0, "GC/Triggered", ENUM32("Reason", GC_REASON), CLR),
	ROW(36, 0, "GC/BulkRootCCW", LENGTH32("Count"), CLR, STRUCTS("Values", 7), HEX64("GCRootID"), HEX64("ObjectID"),
	    HEX64("TypeID"), HEX64("IUnknown"), U32("RefCount"), U32("PeggedRefCount"),
	    ENUM32("Flags", CCW_FLAGS)),
	ROW(37, 0, "GC/BulkRCW", LENGTH32("Count"), CLR, STRUCTS("Values", 6), HEX64("ObjectID"), HEX64("TypeID"),
	    HEX64("IUnknown"), HEX64("VTable"), U32("RefCount"), ENUM32("Flags", RCW_FLAGS)),
	ROW(38, 0, "GC/BulkRootStaticVar", LENGTH32("Count"), HEX64("AppDomainID"), CLR, STRUCTS("Values", 5),
	    HEX64("GCRootID"), HEX64("ObjectID"), HEX64("TypeID"), ENUM32("Flags", STATIC_FLAGS), TEXT("FieldName")),
	ROW(39, 0, "GC/DynamicEvent", TEXT("Name"), LENGTH32("DataSize"), BYTES("Data"), CLR),
	ROW(40, 0, "WorkerThreadCreation/Start", U32("WorkerThreadCount"), U32("RetiredWorkerThreads")),
	ROW(41, 0, "WorkerThreadCreation/Stop", U32("WorkerThreadCount"), U32("RetiredWorkerThreads")),
	ROW(42, 0, "WorkerThreadRetirement/Start", U32("WorkerThreadCount"), U32("RetiredWorkerThreads")),
	ROW(43, 0, "WorkerThreadRetirement/Stop", U32("WorkerThreadCount"), U32("RetiredWorkerThreads")),
	TWO_ROWS(44, "IOThreadCreation/Start", U32("IOThreadCount"), U32("RetiredIOThreads")),
	TWO_ROWS(45, "IOThreadCreation/Stop", U32("IOThreadCount"), U32("RetiredIOThreads")),
	TWO_ROWS(46, "IOThreadRetirement/Start", U32("IOThreadCount"), U32("RetiredIOThreads")),
	TWO_ROWS(47, "IOThreadRetirement/Stop", U32("IOThreadCount"), U32("RetiredIOThreads")),
	ROW(48, 0, "ThreadpoolSuspension/Start", U32("ClrThreadID"), U32("CpuUtilization")),
	ROW(49, 0, "ThreadpoolSuspension/Stop", U32("ClrThreadID"), U32("CpuUtilization")),
	ROW(50, 0, "ThreadPoolWorkerThread/Start", WORKER_THREADS),
	ROW(51, 0, "ThreadPoolWorkerThread/Stop", WORKER_THREADS),
	ROW(52, 0, "ThreadPoolWorkerThreadRetirement/Start", WORKER_THREADS),
	ROW(53, 0, "ThreadPoolWorkerThreadRetirement/Stop", WORKER_THREADS),
	ROW(54, 0, "ThreadPoolWorkerThreadAdjustment/Sample", REAL("Throughput"), CLR),
	ROW(55, 0, "ThreadPoolWorkerThreadAdjustment/Adjustment", REAL("AverageThroughput"),
	    U32("NewWorkerThreadCount"), ENUM32("Reason", ADJUSTMENT_REASON), CLR),
	ROW(56, 0, "ThreadPoolWorkerThreadAdjustment/Stats", REAL("Duration"), REAL("Throughput"), REAL("ThreadWave"),
	    REAL("ThroughputWave"), REAL("ThroughputErrorEstimate"), REAL("AverageThroughputErrorEstimate"),
	    REAL("ThroughputRatio"), REAL("Confidence"), REAL("NewControlSetting"), U16("NewThreadWaveMagnitude"), CLR),
	ROW(57, 0, "ThreadPoolWorkerThread/Wait", WORKER_THREADS),
	ROW(58, 0, "YieldProcessorMeasurement", CLR, REAL("NsPerYield"), REAL("EstablishedNsPerYield")),
	ROW(59, 0, "ThreadPoolMinMaxThreads", U16("MinWorkerThreads"), U16("MaxWorkerThreads"),
	    U16("MinIOCompletionThreads"), U16("MaxIOCompletionThreads"), CLR),
	ROW(60, 0, "ThreadPoolWorkingThreadCount/Start", U32("Count"), CLR),
	ROW(61, 0, "ThreadPool/Enqueue", POINTER("WorkID"), CLR),
	ROW(62, 0, "ThreadPool/Dequeue", POINTER("WorkID"), CLR),
	ROW(63, 0, "ThreadPool/IOEnqueue", POINTER("NativeOverlapped"), POINTER("Overlapped"), BOOL("MultiDequeues"),
	    CLR),
	ROW(64, 0, "ThreadPool/IODequeue", POINTER("NativeOverlapped"), POINTER("Overlapped"), CLR),
	ROW(65, 0, "ThreadPool/IOPack", POINTER("NativeOverlapped"), POINTER("Overlapped"), CLR),
	ROW(70, 0, "Thread/Creating", POINTER("ID"), CLR),
	ROW(71, 0, "Thread/Running", POINTER("ID"), CLR),
	ROW(72, 0, "Method/MethodDetails", HEX64("MethodID"), HEX64("TypeID"), HEX32("MethodToken"),
	    LENGTH32("TypeParameterCount"), HEX64("LoaderModuleID"), LIST("TypeParameters"), HEX64("")),
	ROW(73, 0, "TypeLoad/Start", U32("TypeLoadStartID"), CLR),
	ROW(74, 0, "TypeLoad/Stop", U32("TypeLoadStartID"), CLR, U16("LoadLevel"), HEX64("TypeID"), TEXT("TypeName")),
	EMPTY_ROW(80, "Exception/Start"),
	ROW(80, 1, "Exception/Start", TEXT("ExceptionType"), TEXT("ExceptionMessage"), POINTER("ExceptionEIP"),
	    HEX32("ExceptionHRESULT"), ENUM16("ExceptionFlags", EXCEPTION_FLAGS), CLR),
	EMPTY_ROW(81, "Contention/Start"),
	ROW(81, 1, "Contention/Start", ENUM8("ContentionFlags", CONTENTION_KIND), CLR),
	ROW(81, 2, "Contention/Start", ENUM8("ContentionFlags", CONTENTION_KIND), CLR, POINTER("LockID"),
	    POINTER("AssociatedObjectID"), U64("LockOwnerThreadID")),
	ROW(82, 0, "ClrStack/Walk", STACK),
	ROW(83, 0, "AppDomainResourceManagement/MemAllocated", HEX64("AppDomainID"), U64("Allocated"), CLR),
	ROW(84, 0, "AppDomainResourceManagement/MemSurvived", HEX64("AppDomainID"), U64("Survived"),
	    U64("ProcessSurvived"), CLR),
	ROW(85, 0, "AppDomainResourceManagement/ThreadCreated", THREAD),
	ROW(86, 0, "AppDomainResourceManagement/ThreadTerminated", HEX64("ManagedThreadID"), HEX64("AppDomainID"), CLR),
	ROW(87, 0, "AppDomainResourceManagement/DomainEnter", HEX64("ManagedThreadID"), HEX64("AppDomainID"), CLR),
	ROW(88, 0, "ILStub/StubGenerated", CLR, HEX64("ModuleID"), HEX64("StubMethodID"),
	    ENUM32("StubFlags", STUB_FLAGS), HEX32("ManagedInteropMethodToken"), TEXT("ManagedInteropMethodNamespace"),
	    TEXT("ManagedInteropMethodName"), TEXT("ManagedInteropMethodSignature"), TEXT("NativeMethodSignature"),
	    TEXT("StubMethodSignature"), TEXT("StubMethodILCode")),
	ROW(89, 0, "ILStub/StubCacheHit", CLR, HEX64("ModuleID"), HEX64("StubMethodID"),
	    HEX32("ManagedInteropMethodToken"), TEXT("ManagedInteropMethodNamespace"), TEXT("ManagedInteropMethodName"),
	    TEXT("ManagedInteropMethodSignature")),
	ROW(90, 0, "Contention/LockCreated", POINTER("LockID"), POINTER("AssociatedObjectID"), CLR),
	ROW(91, 0, "Contention/Stop", ENUM8("ContentionFlags", CONTENTION_KIND), CLR),
	ROW(91, 1, "Contention/Stop", ENUM8("ContentionFlags", CONTENTION_KIND), CLR, REAL("DurationNs")),
	EMPTY_ROW(135, "Method/DCStartCompleteV2"),
	EMPTY_ROW(136, "Method/DCStopCompleteV2"),
	ROW(137, 0, "Method/DCStartV2", METHOD),
	ROW(138, 0, "Method/DCStopV2", METHOD),
	ROW(139, 0, "Method/DCStartVerboseV2", METHOD, METHOD_NAME),
	ROW(140, 0, "Method/DCStopVerboseV2", METHOD, METHOD_NAME),
	METHOD_ROWS(141, "Method/Load"),
	METHOD_ROWS(142, "Method/Unload"),
	VERBOSE_METHOD_ROWS(143, "Method/LoadVerbose"),
	VERBOSE_METHOD_ROWS(144, "Method/UnloadVerbose"),
	TWO_ROWS(145, "Method/JittingStarted", HEX64("MethodID"), HEX64("ModuleID"), HEX32("MethodToken"),
	    U32("MethodILSize"), METHOD_NAME),
	ROW(146, 0, "Method/MemoryAllocatedForJitCode", HEX64("MethodID"), HEX64("ModuleID"),
	    U64("JitHotCodeRequestSize"), U64("JitRODataRequestSize"), U64("AllocatedSizeForJitCode"),
	    HEX32("JitAllocFlag"), CLR),
	ROW(149, 0, "Loader/ModuleDCStartV2", MODULE),
	ROW(150, 0, "Loader/ModuleDCStopV2", MODULE),
	TWO_ROWS(151, "Loader/DomainModuleLoad", DOMAIN_MODULE),
	MODULE_ROWS(152, "Loader/ModuleLoad"),
	ROW(152, 3, "Loader/ModuleLoad", MODULE, CLR, PDBS, TEXT("NativeBuildID")),
	MODULE_ROWS(153, "Loader/ModuleUnload"),
	ASSEMBLY_ROWS(154, "Loader/AssemblyLoad"),
	ASSEMBLY_ROWS(155, "Loader/AssemblyUnload"),
	APP_DOMAIN_ROWS(156, "Loader/AppDomainLoad"),
	APP_DOMAIN_ROWS(157, "Loader/AppDomainUnload"),
	ROW(158, 0, "PerfTrack/ModuleRangeLoad", MODULE_RANGE),
	ROW(159, 0, "Method/R2RGetEntryPoint", HEX64("MethodID"), METHOD_NAME, HEX64("EntryPoint"), CLR),
	ROW(160, 0, "Method/R2RGetEntryPointStart", HEX64("MethodID"), CLR),
	TWO_ROWS(181, "StrongNameVerification/Start", HEX32("VerificationFlags"), HEX32("ErrorCode"),
	    TEXT("FullyQualifiedAssemblyName")),
	TWO_ROWS(182, "StrongNameVerification/Stop", HEX32("VerificationFlags"), HEX32("ErrorCode"),
	    TEXT("FullyQualifiedAssemblyName")),
	TWO_ROWS(183, "AuthenticodeVerification/Start", HEX32("VerificationFlags"), HEX32("ErrorCode"),
	    TEXT("ModulePath")),
	TWO_ROWS(184, "AuthenticodeVerification/Stop", HEX32("VerificationFlags"), HEX32("ErrorCode"),
	    TEXT("ModulePath")),
	ROW(185, 0, "Method/InliningSucceeded", INLINING, CLR),
	ROW(186, 0, "Method/InliningFailedAnsi", INLINING, BOOL("FailAlways"), ANSI("FailReason"), CLR),
	ROW(187, 0, "Runtime/Start", RUNTIME_START),
	ROW(188, 0, "Method/TailCallSucceeded", TAIL_CALL, ENUM32("TailCallType", TAIL_CALL_TYPE), CLR),
	ROW(189, 0, "Method/TailCallFailedAnsi", TAIL_CALL, ANSI("FailReason"), CLR),
	IL_MAP_ROWS(190, "Method/ILToNativeMap"),
	ROW(191, 0, "Method/TailCallFailed", TAIL_CALL, TEXT("FailReason"), CLR),
	ROW(192, 0, "Method/InliningFailed", INLINING, BOOL("FailAlways"), TEXT("FailReason"), CLR),
	ROW(200, 0, "GC/IncreaseMemoryPressure", U64("BytesAllocated"), CLR),
	ROW(201, 0, "GC/DecreaseMemoryPressure", U64("BytesFreed"), CLR),
	ROW(202, 0, "GC/MarkWithType", U32("HeapNum"), CLR, ENUM32("Type", ROOT_KIND), U64("Bytes")),
	ROW(203, 2, "GC/Join", U32("Heap"), ENUM32("JoinTime", JOIN_TIME), ENUM32("JoinType", JOIN_TYPE), CLR,
	    I32("JoinID")),
	ROW(204, 3, "GC/PerHeapHistory", CLR, SIZE("FreeListAllocated"), SIZE("FreeListRejected"),
	    SIZE("EndOfSegAllocated"), SIZE("CondemnedAllocated"), SIZE("PinnedAllocated"),
	    SIZE("PinnedAllocatedAdvance"), U32("RunningFreeListEfficiency"), CONDEMN_REASONS,
	    ENUM32("CompactMechanisms", COMPACT_REASON), ENUM32("ExpandMechanisms", EXPAND_MECHANISM), U32("HeapIndex"),
	    SIZE("ExtraGen0Commit"), LENGTH32("Count"), STRUCTS("Values", 10), SIZE("SizeBefore"),
	    SIZE("FreeListSpaceBefore"), SIZE("FreeObjSpaceBefore"), SIZE("SizeAfter"), SIZE("FreeListSpaceAfter"),
	    SIZE("FreeObjSpaceAfter"), SIZE("In"), SIZE("PinnedSurv"), SIZE("NonePinnedSurv"), SIZE("NewAllocation")),
	ROW(205, 2, "GC/GlobalHeapHistory", GLOBAL_HISTORY),
	ROW(205, 3, "GC/GlobalHeapHistory", GLOBAL_HISTORY, CONDEMN_REASONS),
	ROW(205, 4, "GC/GlobalHeapHistory", GLOBAL_HISTORY, CONDEMN_REASONS, LENGTH32("Count"), LIST("Times"), U32("")),
	ROW(206, 0, "GC/GenAwareBegin", U32("Count"), CLR),
	ROW(207, 0, "GC/GenAwareEnd", U32("Count"), CLR),
	// These two send the collector's own structs, whose padding widens TimeRelocate and Index.
	ROW(208, 0, "GC/LOHCompact", CLR, LENGTH16("Count"), STRUCTS("Values", 5), U32("TimePlan"), U32("TimeCompact"),
	    SIZE("TimeRelocate"), SIZE("TotalRefs"), SIZE("ZeroRefs")),
	ROW(209, 0, "GC/FitBucketInfo", CLR, ENUM16("BucketKind", BUCKET_KIND), U64("TotalSize"), LENGTH16("Count"),
	    STRUCTS("Values", 3), U32("Index"), U32("Count"), SIZE("Size")),
	EMPTY_ROW(240, "DebugIPCEvent/Start"),
	EMPTY_ROW(241, "DebugIPCEvent/Stop"),
	EMPTY_ROW(242, "DebugExceptionProcessing/Start"),
	EMPTY_ROW(243, "DebugExceptionProcessing/Stop"),
	ROW(250, 0, "ExceptionCatch/Start", HANDLER),
	EMPTY_ROW(251, "ExceptionCatch/Stop"),
	ROW(252, 0, "ExceptionFinally/Start", HANDLER),
	EMPTY_ROW(253, "ExceptionFinally/Stop"),
	ROW(254, 0, "ExceptionFilter/Start", HANDLER),
	EMPTY_ROW(255, "ExceptionFilter/Stop"),
	EMPTY_ROW(256, "Exception/Stop"),
	ROW(260, 0, "CodeSymbols/Start", HEX64("ModuleId"), U16("TotalChunks"), U16("ChunkNumber"),
	    LENGTH32("ChunkLength"), BYTES("Chunk"), CLR),
	ROW(270, 0, "EventSourceEvent", I32("EventID"), TEXT("EventName"), TEXT("EventSourceName"), TEXT("Payload")),
	ROW(280, 0, "TieredCompilation/Settings", CLR, ENUM32("Flags", TIERING_FLAGS)),
	ROW(281, 0, "TieredCompilation/Pause", CLR),
	ROW(282, 0, "TieredCompilation/Resume", CLR, U32("NewMethodCount")),
	ROW(283, 0, "TieredCompilation/BackgroundJitStart", CLR, U32("PendingMethodCount")),
	ROW(284, 0, "TieredCompilation/BackgroundJitStop", CLR, U32("PendingMethodCount"), U32("JittedMethodCount")),
	ROW(290, 0, "AssemblyLoader/Start", ASSEMBLY_LOAD),
	ROW(291, 0, "AssemblyLoader/Stop", ASSEMBLY_LOAD, BOOL("Success"), ASSEMBLY_RESULT, BOOL("Cached")),
	ROW(292, 0, "AssemblyLoader/ResolutionAttempted", CLR, TEXT("AssemblyName"), ENUM16("Stage", RESOLUTION_STAGE),
	    TEXT("AssemblyLoadContext"), ENUM16("Result", RESOLUTION_RESULT), ASSEMBLY_RESULT, TEXT("ErrorMessage")),
	ROW(293, 0, "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked", CLR, TEXT("AssemblyName"),
	    TEXT("HandlerName"), TEXT("AssemblyLoadContext"), ASSEMBLY_RESULT),
	ROW(294, 0, "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked", CLR, TEXT("AssemblyName"),
	    TEXT("HandlerName"), ASSEMBLY_RESULT),
	ROW(295, 0, "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked", CLR, TEXT("AssemblyName"),
	    BOOL("IsTrackedLoad"), TEXT("RequestingAssemblyPath"), TEXT("ComputedRequestedAssemblyPath")),
	ROW(296, 0, "AssemblyLoader/KnownPathProbed", CLR, TEXT("FilePath"), ENUM16("Source", PATH_SOURCE),
	    HEX32("Result")),
	ROW(297, 0, "JitInstrumentationData/InstrumentationData", CLR, HEX32("MethodFlags"), LENGTH32("DataSize"),
	    HEX64("MethodID"), BYTES("Data")),
	ROW(298, 0, "JitInstrumentationDataVerbose/InstrumentationData", CLR, HEX32("MethodFlags"),
	    LENGTH32("DataSize"), HEX64("MethodID"), HEX64("ModuleID"), HEX32("MethodToken"), METHOD_NAME,
	    BYTES("Data")),
	ROW(299, 0, "Profiler/Message", CLR, TEXT("Message")),
	ROW(300, 0, "ExecutionCheckpoint/ExecutionCheckpoint", CLR, TEXT("Name"), I64("Timestamp")),
	ROW(301, 0, "WaitHandleWait/Start", ENUM8("WaitSource", WAIT_SOURCE), POINTER("AssociatedObjectID"), CLR),
	ROW(302, 0, "WaitHandleWait/Stop", CLR),
	ROW(303, 0, "AllocationSampling/AllocationSampled", ENUM32("AllocationKind", ALLOCATION_KIND), CLR,
	    POINTER("TypeID"), TEXT("TypeName"), POINTER("Address"), U64("ObjectSize"), U64("SampledByteOffset")),
	{ 0 },
};

const struct built_in_event rundown_layouts[] = {
	ROW(0, 0, "ClrStack/Walk", STACK),
	ROW(10, 0, "GC/SettingsRundown", U64("HardLimit"), U64("LOHThreshold"), U64("PhysicalMemoryConfig"),
	    U64("Gen0MinBudgetConfig"), U64("Gen0MaxBudgetConfig"), U32("HighMemPercentConfig"),
	    ENUM32("BitSettings", GC_SETTINGS), CLR),
	METHOD_ROWS(141, "Method/DCStart"),
	METHOD_ROWS(142, "Method/DCStop"),
	VERBOSE_METHOD_ROWS(143, "Method/DCStartVerbose"),
	VERBOSE_METHOD_ROWS(144, "Method/DCStopVerbose"),
	TWO_EMPTY_ROWS(145, "Method/DCStartComplete"),
	TWO_EMPTY_ROWS(146, "Method/DCStopComplete"),
	TWO_EMPTY_ROWS(147, "Method/DCStartInit"),
	TWO_EMPTY_ROWS(148, "Method/DCStopInit"),
	IL_MAP_ROWS(149, "Method/ILToNativeMapDCStart"),
	IL_MAP_ROWS(150, "Method/ILToNativeMapDCStop"),
	TWO_ROWS(151, "Loader/DomainModuleDCStart", DOMAIN_MODULE),
	TWO_ROWS(152, "Loader/DomainModuleDCStop", DOMAIN_MODULE),
	MODULE_ROWS(153, "Loader/ModuleDCStart"),
	MODULE_ROWS(154, "Loader/ModuleDCStop"),
	ROW(154, 3, "Loader/ModuleDCStop", MODULE, CLR, PDBS, TEXT("NativeBuildID")),
	ASSEMBLY_ROWS(155, "Loader/AssemblyDCStart"),
	ASSEMBLY_ROWS(156, "Loader/AssemblyDCStop"),
	APP_DOMAIN_ROWS(157, "Loader/AppDomainDCStart"),
	APP_DOMAIN_ROWS(158, "Loader/AppDomainDCStop"),
	ROW(159, 0, "Loader/ThreadDCStop", THREAD),
	ROW(160, 0, "PerfTrackRundown/ModuleRangeDCStart", MODULE_RANGE),
	ROW(161, 0, "PerfTrackRundown/ModuleRangeDCEnd", MODULE_RANGE),
	ROW(187, 0, "Runtime/Start", RUNTIME_START),
	ROW(280, 0, "TieredCompilationRundown/SettingsDCStart", CLR, ENUM32("Flags", TIERING_FLAGS)),
	ROW(300, 0, "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd", CLR, TEXT("Name"), I64("Timestamp")),
	{ 0 },
};

#define DYNAMIC(name, ...) \
	ROW(RUNTIME_GC_DYNAMIC, 0, name, TEXT("Name"), U32("DataSize"), U16("Version"), __VA_ARGS__, CLR)
#define GEN2_SAMPLE(n) U32("DiffSamples" #n), FLOAT("GcPercent" #n)

const struct built_in_event dynamic_layouts[] = {
	DYNAMIC("CommittedUsage", U64("TotalCommittedInUse"), U64("TotalCommittedInGlobalDecommit"),
		U64("TotalCommittedInFree"), U64("TotalCommittedInGlobalFree"), U64("TotalBookkeepingCommitted")),
	DYNAMIC("SizeAdaptationSample", U64("GCIndex"), U32("ElapsedTimeBetweenGCs"), U32("GCPauseTime"),
		U32("SOHMSLWaitTime"), U32("UOHMSLWaitTime"), U64("TotalSOHStableSize"), U32("Gen0BudgetPerHeap")),
	DYNAMIC("SizeAdaptationTuning", U16("NewNHeaps"), U16("MaxHeapCountDatas"), U16("MinHeapCountDatas"),
		U64("CurrentGCIndex"), U64("TotalSOHStableSize"), FLOAT("MedianThroughputCostPercent"),
		FLOAT("TcpToConsider"), FLOAT("CurrentAroundTargetAccumulation"), U16("RecordedTcpCount"),
		FLOAT("RecordedTcpSlope"), U32("NumGcsSinceLastChange"), U8("AggFactor"), U16("ChangeDecision"),
		U16("AdjReason"), U16("HcChangeFreqFactor"), U16("HcFreqReason"), U8("AdjMetric")),
	DYNAMIC("SizeAdaptationFullGCTuning", U16("NewNHeaps"), U64("CurrentGCIndex"),
		FLOAT("MedianThroughputCostPercent"), U32("NumGcsSinceLastChange"), GEN2_SAMPLE(0), GEN2_SAMPLE(1),
		GEN2_SAMPLE(2)),
	{ 0 },
};
// clang-format on
