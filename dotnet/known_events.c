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
	{ 13, 1, 4, 0x1 },	      // GCFinalizersEnd
	{ 14, 1, 4, 0x1 },	      // GCFinalizersBegin
	{ 29, 0, 5, 0x1 },	      // FinalizeObject
	{ 30, 0, 4, 0x2 },	      // SetGCHandle
	{ 31, 0, 4, 0x2 },	      // DestroyGCHandle
	{ 33, 0, 5, 0x1 },	      // PinObjectAtGCTime
	{ 35, 0, 4, 0x1 },	      // GCTriggered
	{ 39, 0, 4, 0x3f00003 },      // GCDynamicEvent
	{ 50, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadStart
	{ 51, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadStop
	{ 54, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadAdjustmentSample
	{ 55, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadAdjustmentAdjustment
	{ 57, 0, 4, 0x10000 },	      // ThreadPoolWorkerThreadWait
	{ 58, 0, 4, 0x10000 },	      // YieldProcessorMeasurement
	{ 59, 0, 4, 0x10000 },	      // ThreadPoolMinMaxThreads
	{ 70, 0, 4, 0x80010000 },     // ThreadCreating
	{ 71, 0, 4, 0x80010000 },     // ThreadRunning
	{ 80, 1, 2, 0x200008000 },    // ExceptionThrown
	{ 81, 2, 4, 0x4000 },	      // ContentionStart
	{ 85, 0, 4, 0x10800 },	      // ThreadCreated
	{ 90, 0, 4, 0x4000 },	      // ContentionLockCreated
	{ 91, 1, 4, 0x4000 },	      // ContentionStop
	{ 143, 1, 4, 0x30 },	      // MethodLoadVerbose
	{ 144, 1, 4, 0x30 },	      // MethodUnloadVerbose
	{ 145, 1, 5, 0x10 },	      // MethodJittingStarted
	{ 146, 0, 5, 0x10 },	      // MethodJitMemoryAllocatedForCode
	{ 151, 1, 4, 0x8 },	      // DomainModuleLoad
	{ 152, 2, 4, 0x20000008 },    // ModuleLoad
	{ 154, 1, 4, 0x8 },	      // AssemblyLoad
	{ 156, 1, 4, 0x8 },	      // AppDomainLoad
	{ 187, 0, 4, 0x0 },	      // RuntimeInformationStart
	{ 190, 1, 5, 0x20000 },	      // MethodILToNativeMap
	{ 200, 0, 5, 0x1 },	      // IncreaseMemoryPressure
	{ 201, 0, 5, 0x1 },	      // DecreaseMemoryPressure
	{ 202, 0, 4, 0x1 },	      // GCMarkWithType
	{ 204, 3, 4, 0x1 },	      // GCPerHeapHistory
	{ 205, 4, 4, 0x1 },	      // GCGlobalHeapHistory
	{ 250, 0, 4, 0x8000 },	      // ExceptionCatchStart
	{ 251, 0, 4, 0x8000 },	      // ExceptionCatchStop
	{ 252, 0, 4, 0x8000 },	      // ExceptionFinallyStart
	{ 253, 0, 4, 0x8000 },	      // ExceptionFinallyStop
	{ 254, 0, 4, 0x8000 },	      // ExceptionFilterStart
	{ 255, 0, 4, 0x8000 },	      // ExceptionFilterStop
	{ 256, 0, 4, 0x8000 },	      // ExceptionThrownStop
	{ 281, 0, 4, 0x1000000000 },  // TieredCompilationPause
	{ 282, 0, 4, 0x1000000000 },  // TieredCompilationResume
	{ 283, 0, 4, 0x1000000000 },  // TieredCompilationBackgroundJitStart
	{ 284, 0, 4, 0x1000000000 },  // TieredCompilationBackgroundJitStop
	{ 290, 0, 4, 0x4 },	      // AssemblyLoadStart
	{ 291, 0, 4, 0x4 },	      // AssemblyLoadStop
	{ 292, 0, 4, 0x4 },	      // ResolutionAttempted
	{ 296, 0, 4, 0x4 },	      // KnownPathProbed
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
