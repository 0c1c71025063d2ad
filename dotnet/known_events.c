#include "dotnet/known_events.h"

#include <string.h>

static const struct known_event {
	uint16_t id;
	uint8_t version;
	uint8_t level;
	uint64_t keywords;
} known_events[] = {
	{ 1, 2, 4, 0x1 },	      // GCStart
	{ 2, 1, 4, 0x1 },	      // GCEnd
	{ 3, 1, 4, 0x1 },	      // GCRestartEEEnd
	{ 4, 2, 4, 0x1 },	      // GCHeapStats
	{ 5, 1, 4, 0x1 },	      // GCCreateSegment
	{ 6, 1, 4, 0x1 },	      // GCFreeSegment
	{ 7, 1, 4, 0x1 },	      // GCRestartEEBegin
	{ 8, 1, 4, 0x1 },	      // GCSuspendEEEnd
	{ 9, 1, 4, 0x1 },	      // GCSuspendEEBegin
	{ 10, 4, 5, 0x1 },	      // GCAllocationTick
	{ 11, 1, 4, 0x10001 },	      // GCCreateConcurrentThread
	{ 12, 1, 4, 0x10001 },	      // GCTerminateConcurrentThread
	{ 13, 1, 4, 0x1 },	      // GCFinalizersEnd
	{ 14, 1, 4, 0x1 },	      // GCFinalizersBegin
	{ 15, 0, 4, 0x80000 },	      // BulkType
	{ 16, 0, 4, 0x100000 },	      // GCBulkRootEdge
	{ 17, 0, 4, 0x100000 },	      // GCBulkRootConditionalWeakTableElementEdge
	{ 18, 0, 4, 0x100000 },	      // GCBulkNode
	{ 19, 0, 4, 0x100000 },	      // GCBulkEdge
	{ 20, 0, 4, 0x200000 },	      // GCSampledObjectAllocationHigh
	{ 21, 0, 4, 0x400000 },	      // GCBulkSurvivingObjectRanges
	{ 22, 0, 4, 0x400000 },	      // GCBulkMovedObjectRanges
	{ 23, 0, 4, 0x400000 },	      // GCGenerationRange
	{ 25, 0, 4, 0x1 },	      // GCMarkStackRoots
	{ 26, 0, 4, 0x1 },	      // GCMarkFinalizeQueueRoots
	{ 27, 0, 4, 0x1 },	      // GCMarkHandles
	{ 28, 0, 4, 0x1 },	      // GCMarkOlderGenerationRoots
	{ 29, 0, 5, 0x1 },	      // FinalizeObject
	{ 30, 0, 4, 0x2 },	      // SetGCHandle
	{ 31, 0, 4, 0x2 },	      // DestroyGCHandle
	{ 32, 0, 4, 0x2000000 },      // GCSampledObjectAllocationLow
	{ 33, 0, 5, 0x1 },	      // PinObjectAtGCTime
	{ 35, 0, 4, 0x1 },	      // GCTriggered
	{ 36, 0, 4, 0x100000 },	      // GCBulkRootCCW
	{ 37, 0, 4, 0x100000 },	      // GCBulkRCW
	{ 38, 0, 4, 0x100000 },	      // GCBulkRootStaticVar
	{ 39, 0, 4, 0x3f00003 },      // GCDynamicEvent
	{ 40, 0, 4, 0x10000 },	      // WorkerThreadCreate
	{ 41, 0, 4, 0x10000 },	      // WorkerThreadTerminate
	{ 42, 0, 4, 0x10000 },	      // WorkerThreadRetire
	{ 43, 0, 4, 0x10000 },	      // WorkerThreadUnretire
	{ 44, 1, 4, 0x10000 },	      // IOThreadCreate
	{ 45, 1, 4, 0x10000 },	      // IOThreadTerminate
	{ 46, 1, 4, 0x10000 },	      // IOThreadRetire
	{ 47, 1, 4, 0x10000 },	      // IOThreadUnretire
	{ 48, 0, 4, 0x10000 },	      // ThreadpoolSuspensionSuspendThread
	{ 49, 0, 4, 0x10000 },	      // ThreadpoolSuspensionResumeThread
	{ 50, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadStart
	{ 51, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadStop
	{ 52, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadRetirementStart
	{ 53, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadRetirementStop
	{ 54, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadAdjustmentSample
	{ 55, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadAdjustmentAdjustment
	{ 56, 0, 5, 0x10000 },	      // ThreadPoolWorkerThreadAdjustmentStats
	{ 57, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadWait
	{ 58, 0, 4, 0x10000 },	      // YieldProcessorMeasurement
	{ 59, 0, 4, 0x10000 },	      // ThreadPoolMinMaxThreads
	{ 60, 0, 5, 0x10000 },	      // ThreadPoolWorkingThreadCount
	{ 61, 0, 5, 0x80010000 },     // ThreadPoolEnqueue
	{ 62, 0, 5, 0x80010000 },     // ThreadPoolDequeue
	{ 63, 0, 5, 0x80010000 },     // ThreadPoolIOEnqueue
	{ 64, 0, 5, 0x80010000 },     // ThreadPoolIODequeue
	{ 65, 0, 5, 0x10000 },	      // ThreadPoolIOPack
	{ 70, 0, 4, 0x80010000 },     // ThreadCreating
	{ 71, 0, 4, 0x80010000 },     // ThreadRunning
	{ 72, 0, 4, 0x4000000000 },   // MethodDetails
	{ 73, 0, 4, 0x8000000000 },   // TypeLoadStart
	{ 74, 0, 4, 0x8000000000 },   // TypeLoadStop
	{ 80, 1, 2, 0x200008000 },    // ExceptionThrown
	{ 81, 2, 4, 0x4000 },	      // ContentionStart
	{ 82, 0, 0, 0x40000000 },     // CLRStackWalk
	{ 83, 0, 4, 0x800 },	      // AppDomainMemAllocated
	{ 84, 0, 4, 0x800 },	      // AppDomainMemSurvived
	{ 85, 0, 4, 0x10800 },	      // ThreadCreated
	{ 86, 0, 4, 0x10800 },	      // ThreadTerminated
	{ 87, 0, 4, 0x10800 },	      // ThreadDomainEnter
	{ 88, 0, 4, 0x2000 },	      // ILStubGenerated
	{ 89, 0, 4, 0x2000 },	      // ILStubCacheHit
	{ 90, 0, 4, 0x4000 },	      // ContentionLockCreated
	{ 91, 1, 4, 0x4000 },	      // ContentionStop
	{ 135, 0, 4, 0x30 },	      // DCStartCompleteV2
	{ 136, 0, 4, 0x30 },	      // DCEndCompleteV2
	{ 137, 0, 4, 0x30 },	      // MethodDCStartV2
	{ 138, 0, 4, 0x30 },	      // MethodDCEndV2
	{ 139, 0, 4, 0x30 },	      // MethodDCStartVerboseV2
	{ 140, 0, 4, 0x30 },	      // MethodDCEndVerboseV2
	{ 141, 1, 4, 0x30 },	      // MethodLoad
	{ 142, 1, 4, 0x30 },	      // MethodUnload
	{ 143, 1, 4, 0x30 },	      // MethodLoadVerbose
	{ 144, 1, 4, 0x30 },	      // MethodUnloadVerbose
	{ 145, 1, 5, 0x10 },	      // MethodJittingStarted
	{ 146, 0, 5, 0x10 },	      // MethodJitMemoryAllocatedForCode
	{ 149, 0, 4, 0x8 },	      // ModuleDCStartV2
	{ 150, 0, 4, 0x8 },	      // ModuleDCEndV2
	{ 151, 1, 4, 0x8 },	      // DomainModuleLoad
	{ 152, 2, 4, 0x20000008 },    // ModuleLoad
	{ 153, 2, 4, 0x20000008 },    // ModuleUnload
	{ 154, 1, 4, 0x8 },	      // AssemblyLoad
	{ 155, 1, 4, 0x8 },	      // AssemblyUnload
	{ 156, 1, 4, 0x8 },	      // AppDomainLoad
	{ 157, 1, 4, 0x8 },	      // AppDomainUnload
	{ 158, 0, 4, 0x20000000 },    // ModuleRangeLoad
	{ 159, 0, 4, 0x2000000000 },  // R2RGetEntryPoint
	{ 160, 0, 4, 0x2000000000 },  // R2RGetEntryPointStart
	{ 181, 1, 5, 0x400 },	      // StrongNameVerificationStart
	{ 182, 1, 4, 0x400 },	      // StrongNameVerificationStop
	{ 183, 1, 5, 0x400 },	      // AuthenticodeVerificationStart
	{ 184, 1, 4, 0x400 },	      // AuthenticodeVerificationStop
	{ 185, 0, 5, 0x1000 },	      // MethodJitInliningSucceeded
	{ 186, 0, 5, 0x1000 },	      // MethodJitInliningFailedAnsi
	{ 187, 0, 4, 0x0 },	      // RuntimeInformationStart
	{ 188, 0, 5, 0x1000 },	      // MethodJitTailCallSucceeded
	{ 189, 0, 5, 0x1000 },	      // MethodJitTailCallFailedAnsi
	{ 190, 1, 5, 0x20000 },	      // MethodILToNativeMap
	{ 191, 0, 5, 0x1000 },	      // MethodJitTailCallFailed
	{ 192, 0, 5, 0x1000 },	      // MethodJitInliningFailed
	{ 200, 0, 5, 0x1 },	      // IncreaseMemoryPressure
	{ 201, 0, 5, 0x1 },	      // DecreaseMemoryPressure
	{ 202, 0, 4, 0x1 },	      // GCMarkWithType
	{ 203, 2, 5, 0x1 },	      // GCJoin
	{ 204, 3, 4, 0x1 },	      // GCPerHeapHistory
	{ 205, 4, 4, 0x1 },	      // GCGlobalHeapHistory
	{ 206, 0, 4, 0x100000 },      // GenAwareBegin
	{ 207, 0, 4, 0x100000 },      // GenAwareEnd
	{ 208, 0, 4, 0x1 },	      // GCLOHCompact
	{ 209, 0, 5, 0x1 },	      // GCFitBucketInfo
	{ 240, 0, 4, 0x100000000 },   // DebugIPCEventStart
	{ 241, 0, 4, 0x100000000 },   // DebugIPCEventEnd
	{ 242, 0, 4, 0x100000000 },   // DebugExceptionProcessingStart
	{ 243, 0, 4, 0x100000000 },   // DebugExceptionProcessingEnd
	{ 250, 0, 4, 0x8000 },	      // ExceptionCatchStart
	{ 251, 0, 4, 0x8000 },	      // ExceptionCatchStop
	{ 252, 0, 4, 0x8000 },	      // ExceptionFinallyStart
	{ 253, 0, 4, 0x8000 },	      // ExceptionFinallyStop
	{ 254, 0, 4, 0x8000 },	      // ExceptionFilterStart
	{ 255, 0, 4, 0x8000 },	      // ExceptionFilterStop
	{ 256, 0, 4, 0x8000 },	      // ExceptionThrownStop
	{ 260, 0, 5, 0x400000000 },   // CodeSymbols
	{ 270, 0, 4, 0x800000000 },   // EventSource
	{ 280, 0, 4, 0x1000000000 },  // TieredCompilationSettings
	{ 281, 0, 4, 0x1000000000 },  // TieredCompilationPause
	{ 282, 0, 4, 0x1000000000 },  // TieredCompilationResume
	{ 283, 0, 4, 0x1000000000 },  // TieredCompilationBackgroundJitStart
	{ 284, 0, 4, 0x1000000000 },  // TieredCompilationBackgroundJitStop
	{ 290, 0, 4, 0x4 },	      // AssemblyLoadStart
	{ 291, 0, 4, 0x4 },	      // AssemblyLoadStop
	{ 292, 0, 4, 0x4 },	      // ResolutionAttempted
	{ 293, 0, 4, 0x4 },	      // AssemblyLoadContextResolvingHandlerInvoked
	{ 294, 0, 4, 0x4 },	      // AppDomainAssemblyResolveHandlerInvoked
	{ 295, 0, 4, 0x4 },	      // AssemblyLoadFromResolveHandlerInvoked
	{ 296, 0, 4, 0x4 },	      // KnownPathProbed
	{ 297, 0, 4, 0x10000000000 }, // JitInstrumentationData
	{ 298, 0, 4, 0x10000000000 }, // JitInstrumentationDataVerbose
	{ 299, 0, 4, 0x20000000000 }, // ProfilerMessage
	{ 300, 0, 4, 0x20000000 },    // ExecutionCheckpoint
	{ 301, 0, 5, 0x40000000000 }, // WaitHandleWaitStart
	{ 302, 0, 5, 0x40000000000 }, // WaitHandleWaitStop
	{ 303, 0, 4, 0x80000000000 }, // AllocationSampled
};

bool known_event_find(const char *provider, uint32_t id, struct event_schema *ret)
{
	if (strcmp(provider, PROVIDER_RUNTIME) != 0)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(known_events); i++) {
		const struct known_event *known = &known_events[i];
		if (known->id != id)
			continue;
		*ret = (struct event_schema){
			.provider = PROVIDER_RUNTIME,
			.name = "",
			.id = id,
			.version = known->version,
			.level = known->level,
			.keywords = known->keywords,
		};
		return true;
	}
	return false;
}
