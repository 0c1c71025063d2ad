#include "nettrace-format/runtime_enumerations.h"

#include <inttypes.h>

#define MECHANISM_IS_SET UINT64_C(0x80000000)
#define METHOD_TIER_SHIFT 7
#define METHOD_TIER_MASK UINT64_C(7)

enum naming {
	NAMING_VALUES,	   // A name for each value.
	NAMING_FLAGS,	   // A name for each bit.
	NAMING_MECHANISMS, // 0, or MECHANISM_IS_SET and one bit that has a name.
};

struct value_names {
	enum naming naming;
	const char *const *names;
	size_t count;
};

// clang-format off
#define NAMES(naming, ...) \
	{ naming, (const char *const[]){ __VA_ARGS__ }, ARRAY_SIZE(((const char *const[]){ __VA_ARGS__ })) }
#define VALUES(id, ...) [ENUMERATION_##id] = NAMES(NAMING_VALUES, __VA_ARGS__)
#define FLAGS(id, ...) [ENUMERATION_##id] = NAMES(NAMING_FLAGS, __VA_ARGS__)
#define MECHANISMS(id, ...) [ENUMERATION_##id] = NAMES(NAMING_MECHANISMS, __VA_ARGS__)

static const struct value_names enumerations[ENUMERATION_END] = {
	VALUES(ADJUSTMENT_REASON, "Warmup", "Initializing", "RandomMove", "ClimbingMove", "ChangePoint", "Stabilizing",
		"Starvation", "ThreadTimedOut", "CooperativeBlocking"),
	VALUES(ALLOCATION_KIND, "Small", "Large", "Pinned"),
	VALUES(ALLOCATION_WAIT_REASON, [9] = "GetLOHSeg", "AllocDuringSweep", "AllocDuringBGC"),
	FLAGS(APP_DOMAIN_FLAGS, "Default", "Executable", "Shared"),
	FLAGS(ASSEMBLY_FLAGS, "DomainNeutral", "Dynamic", "Native", "Collectible", "ReadyToRun"),
	VALUES(BUCKET_KIND, "LargestFreeListItems", "PlugsInCondemned"),
	FLAGS(CCW_FLAGS, "Strong", "Pegged"),
	MECHANISMS(COMPACT_REASON, "compact_low_ephemeral", "compact_high_frag", "compact_no_gaps",
		"compact_loh_forced", "compact_last_gc", "compact_induced_compacting", "compact_fragmented_gen0",
		"compact_high_mem_load", "compact_high_mem_frag", "compact_vhigh_mem_frag", "compact_no_gc_mode",
		"compact_aggressive_compacting"),
	VALUES(CONTENTION_KIND, "Managed", "Native"),
	FLAGS(EXCEPTION_FLAGS, "HasInnerException", "Nested", "ReThrown", "CorruptedState", "CLSCompliant"),
	MECHANISMS(EXPAND_MECHANISM, "expand_reuse_normal", "expand_reuse_bestfit", "expand_new_seg_ep",
		"expand_new_seg", "expand_no_memory", "expand_next_full_gc"),
	VALUES(GC_REASON, "AllocSmall", "Induced", "LowMemory", "Empty", "AllocLarge", "OutOfSpaceSOH", "OutOfSpaceLOH",
		"InducedNotForced", "Internal", "InducedLowMemory", "InducedCompacting", "LowMemoryHost", "PMFullGC",
		"LowMemoryHostBlocking", "BGCTuningSOH", "BGCTuningLOH", "BGCStepping", "InducedAggressive"),
	FLAGS(GC_SETTINGS, "GCSettingsConcurrent", "GCSettingsLargePages", "GCSettingsFrozenSegs",
		"GCSettingsHardLimitConfig", "GCSettingsNoAffinitize"),
	VALUES(GC_TYPE, "NonConcurrentGC", "BackgroundGC", "ForegroundGC"),
	FLAGS(GLOBAL_MECHANISMS, "Concurrent", "Compaction", "Promotion", "Demotion", "CardBundles", "Elevation"),
	VALUES(HANDLE_KIND, "WeakShort", "WeakLong", "Strong", "Pinned", "Variable", "RefCounted", "Dependent",
		"AsyncPinned", "SizedRef", "WeakNativeCom", "WeakInteriorPointer", "CrossReference"),
	FLAGS(IBC_TYPE, "IBCUnprofiledSection", "IBCProfiledSection"),
	VALUES(JOIN_TIME, "Start", "End"),
	VALUES(JOIN_TYPE, "LastJoin", "Join", "Restart", "FirstJoin"),
	FLAGS(METHOD_FLAGS, "Dynamic", "Generic", "HasSharedGenericCode", "Jitted", "JitHelper",
		"ProfilerRejectedPrecompiledCode", "ReadyToRunRejectedPrecompiledCode", [28] = "ColdCode"),
	FLAGS(MODULE_FLAGS, "DomainNeutral", "Native", "Dynamic", "Manifest", "IbcOptimized", "ReadyToRunModule",
		"PartialReadyToRunModule"),
	VALUES(NGEN_BIND_REASON, "START_BIND", "NO_INDEX", "SYSTEM_ASSEMBLY_NOT_AVAILABLE", "NO_NATIVE_IMAGE",
		"REJECT_CONFIG_MASK", "FAIL", "INDEX_CORRUPTION", "REJECT_TIMESTAMP", "REJECT_NATIVEIMAGE_NOT_FOUND",
		"REJECT_IL_SIG", "REJECT_LOADER_EVAL_FAIL", "MISSING_FOUND", "REJECT_HOSTASM", "REJECT_IL_NOT_FOUND",
		"REJECT_APPBASE_NOT_FILE", "BIND_DEPEND_REJECT_REF_DEF_MISMATCH", "BIND_DEPEND_REJECT_NGEN_SIG",
		"APPLY_EXTERNAL_RELOCS_FAILED", "SYSTEM_ASSEMBLY_NATIVEIMAGE_NOT_AVAILABLE",
		"ASSEMBLY_HAS_DIFFERENT_GRANT", "ASSEMBLY_NOT_DOMAIN_NEUTRAL", "NATIVEIMAGE_VERSION_MISMATCH",
		"LOADFROM_NOT_ALLOWED", "DEPENDENCY_HAS_DIFFERENT_IDENTITY"),
	VALUES(PATH_SOURCE, "ApplicationAssemblies", "AppNativeImagePaths", "AppPaths", "PlatformResourceRoots",
		"SatelliteSubdirectory"),
	VALUES(PAUSE_MODE, "Batch", "Interactive", "LowLatency", "SustainedLowLatency", "NoGC"),
	FLAGS(RANGE_TYPE, "HotRange", "WarmRange", "ColdRange", "HotColdSortedRange"),
	FLAGS(RCW_FLAGS, "Duplicate", "XAMLObject", "ExtendsComObject"),
	// As the binder sends them. The manifest and TraceEvent have the third and the fourth the wrong way round.
	VALUES(RESOLUTION_RESULT, "Success", "AssemblyNotFound", "IncompatibleVersion", "MismatchedAssemblyName",
		"Failure", "Exception"),
	VALUES(RESOLUTION_STAGE, "FindInLoadContext", "AssemblyLoadContextLoad", "ApplicationAssemblies",
		"DefaultAssemblyLoadContextFallback", "ResolveSatelliteAssembly", "AssemblyLoadContextResolvingEvent",
		"AppDomainAssemblyResolveEvent"),
	FLAGS(ROOT_FLAGS, "Pinning", "WeakRef", "Interior", "RefCounted"),
	VALUES(ROOT_KIND, "Stack", "Finalizer", "Handle", "Older", "SizedRef", "Overflow", "DependentHandle", "NewFQ",
		"Steal", "BGC"),
	FLAGS(RUNTIME_SKU, "DesktopClr", "CoreClr", "Mono"),
	VALUES(SECTION_TYPE, [1] = "ModuleSection", "EETableSection", "WriteDataSection", "WriteableDataSection",
		"DataSection", "RVAStaticsSection", "EEDataSection", "DelayLoadInfoTableEagerSection",
		"DelayLoadInfoTableSection", "EEReadonlyData", "ReadonlyData", "ClassSection", "CrossDomainInfoSection",
		"MethodDescSection", "MethodDescWriteableSection", "ExceptionSection", "InstrumentSection",
		"VirtualImportThunkSection", "ExternalMethodThunkSection", "HelperTableSection",
		"MethodPrecodeWriteableSection", "MethodPrecodeWriteSection", "MethodPrecodeSection",
		"Win32ResourcesSection", "HeaderSection", "MetadataSection", "DelayLoadInfoSection",
		"ImportTableSection", "CodeSection", "CodeHeaderSection", "CodeManagerSection", "UnwindDataSection",
		"RuntimeFunctionSection", "StubsSection", "StubDispatchDataSection", "ExternalMethodDataSection",
		"DelayLoadInfoDelayListSection", "ReadonlySharedSection", "ReadonlySection", "ILSection",
		"GCInfoSection", "ILMetadataSection", "ResourcesSection", "CompressedMapsSection", "DebugSection",
		"BaseRelocsSection"),
	VALUES(SEGMENT_TYPE, "SmallObjectHeap", "LargeObjectHeap", "ReadOnlyHeap", "PinnedObjectHeap"),
	FLAGS(STARTUP_FLAGS, "CONCURRENT_GC", "LOADER_OPTIMIZATION_SINGLE_DOMAIN", "LOADER_OPTIMIZATION_MULTI_DOMAIN",
		NULL, "LOADER_SAFEMODE", NULL, NULL, NULL, "LOADER_SETPREFERENCE", NULL, NULL, NULL, "SERVER_GC",
		"HOARD_GC_VM", "SINGLE_VERSION_HOSTING_INTERFACE", NULL, "LEGACY_IMPERSONATION",
		"DISABLE_COMMITTHREADSTACK", "ALWAYSFLOW_IMPERSONATION", "TRIM_GC_COMMIT", "ETW", "SERVER_BUILD",
		"ARM"),
	FLAGS(STARTUP_MODE, "ManagedExe", "HostedClr", "IjwDll", "ComActivated", "Other"),
	FLAGS(STATIC_FLAGS, "ThreadLocal"),
	FLAGS(STUB_FLAGS, "ReverseInterop", "ComInterop", "NGenedStub", "Delegate", "VarArg", "UnmanagedCallee",
		"StructStub"),
	VALUES(SUSPEND_REASON, "SuspendOther", "SuspendForGC", "SuspendForAppDomainShutdown", "SuspendForCodePitching",
		"SuspendForShutdown", "SuspendForDebugger", "SuspendForGCPrep", "SuspendForDebuggerSweep"),
	VALUES(TAIL_CALL_TYPE, "OptimizedTailCall", "RecursiveLoop", "HelperAssistedTailCall"),
	FLAGS(THREAD_FLAGS, "GCSpecial", "Finalizer", "ThreadPoolWorker"),
	FLAGS(TIERING_FLAGS, "QuickJit", "QuickJitForLoops", "TieredPGO", "ReadyToRun"),
	FLAGS(TYPE_FLAGS, "Delegate", "Finalizable", "ExternallyImplementedCOMObject", "Array", "ModuleBaseAddress",
		NULL, NULL, NULL, "ArrayRankBit0", "ArrayRankBit1", "ArrayRankBit2", "ArrayRankBit3", "ArrayRankBit4",
		"ArrayRankBit5"),
	VALUES(WAIT_SOURCE, "Unknown", "MonitorWait"),
};

// Three bits of a method's flags are a number.
static const struct value_names method_tiers = NAMES(NAMING_VALUES, [1] = "MinOptJitted", "Optimized", "QuickJitted",
	"OptimizedTier1", "OptimizedTier1OSR", "QuickJittedInstrumented", "OptimizedTier1Instrumented");
// clang-format on

static const char *name_at(const struct value_names *names, uint64_t index)
{
	return index < names->count ? names->names[index] : NULL;
}

const char *enumeration_name(enum enumeration enumeration, uint64_t value)
{
	return name_at(&enumerations[enumeration], value);
}

enum method_tier method_tier_of(uint64_t flags)
{
	return flags >> METHOD_TIER_SHIFT & METHOD_TIER_MASK;
}

const char *method_tier_name(uint64_t flags)
{
	return name_at(&method_tiers, method_tier_of(flags));
}

bool method_tier_is_optimised(uint64_t flags)
{
	enum method_tier tier = method_tier_of(flags);
	return tier != TIER_MINIMAL && tier != TIER_QUICK && tier != TIER_QUICK_INSTRUMENTED;
}

static void put_flags(struct buffer *out, enum enumeration enumeration, uint64_t value)
{
	const char *separator = "";
	uint64_t unnamed = value;
	for (uint64_t left = value; left; left &= left - 1) {
		unsigned bit = __builtin_ctzll(left);
		const char *name = name_at(&enumerations[enumeration], bit);
		if (name) {
			buffer_printf(out, "%s%s", separator, name);
			separator = "|";
			unnamed &= ~(UINT64_C(1) << bit);
		}
	}
	const char *tier = method_tier_name(value);
	if (enumeration == ENUMERATION_METHOD_FLAGS && tier) {
		buffer_printf(out, "%s%s", separator, tier);
		separator = "|";
		unnamed &= ~(METHOD_TIER_MASK << METHOD_TIER_SHIFT);
	}
	if (unnamed)
		buffer_printf(out, "%s0x%" PRIx64, separator, unnamed);
	if (!value)
		buffer_text(out, "None");
}

bool enumeration_put_name(struct buffer *out, const struct field *field, uint64_t value)
{
	if (field->count < FIELD_FORMAT_FIRST_ENUMERATION || field->count >= ENUMERATION_END)
		return false;
	const struct value_names *names = &enumerations[field->count];
	if (names->naming != NAMING_VALUES) {
		put_flags(out, field->count, names->naming == NAMING_MECHANISMS ? value & ~MECHANISM_IS_SET : value);
		return true;
	}
	const char *name = name_at(names, value);
	if (name)
		buffer_text(out, name);
	return name;
}
