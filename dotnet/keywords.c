#include "dotnet/keywords.h"

#include "base/text.h"
#include "dotnet/option_text.h"

struct named_value {
	const char *name;
	uint64_t value;
};

static const struct named_value runtime_keywords[] = {
	{ "gc", 0x1 },
	{ "gchandle", 0x2 },
	{ "assemblyloader", 0x4 },
	{ "fusion", 0x4 },
	{ "loader", 0x8 },
	{ "jit", 0x10 },
	{ "ngen", 0x20 },
	{ "startenumeration", 0x40 },
	{ "endenumeration", 0x80 },
	{ "security", 0x400 },
	{ "appdomainresourcemanagement", 0x800 },
	{ "jittracing", 0x1000 },
	{ "interop", 0x2000 },
	{ "contention", 0x4000 },
	{ "exception", 0x8000 },
	{ "threading", 0x10000 },
	{ "jittedmethodiltonativemap", 0x20000 },
	{ "overrideandsuppressngenevents", 0x40000 },
	{ "type", 0x80000 },
	{ "gcheapdump", 0x100000 },
	{ "gcsampledobjectallocationhigh", 0x200000 },
	{ "gcheapsurvivalandmovement", 0x400000 },
	{ "gcheapcollect", 0x800000 },
	{ "managedheapcollect", 0x800000 },
	{ "managedheadcollect", 0x800000 }, // As dotnet-trace spells it.
	{ "gcheapandtypenames", 0x1000000 },
	{ "gcsampledobjectallocationlow", 0x2000000 },
	{ "perftrack", 0x20000000 },
	{ "stack", 0x40000000 },
	{ "threadtransfer", 0x80000000 },
	{ "debugger", 0x100000000 },
	{ "monitoring", 0x200000000 },
	{ "codesymbols", 0x400000000 },
	{ "eventsource", 0x800000000 },
	{ "compilation", 0x1000000000 },
	{ "compilationdiagnostic", 0x2000000000 },
	{ "methoddiagnostic", 0x4000000000 },
	{ "typediagnostic", 0x8000000000 },
	{ "jitinstrumentationdata", 0x10000000000 },
	{ "profiler", 0x20000000000 },
	{ "waithandle", KEYWORD_WAIT_HANDLE },
	{ "allocationsampling", 0x80000000000 },
	{ NULL, 0 },
};

static const struct named_value levels[] = {
	{ "logalways", EVENT_LEVEL_ALL },
	{ "always", EVENT_LEVEL_ALL },
	{ "critical", EVENT_LEVEL_CRITICAL },
	{ "error", EVENT_LEVEL_ERROR },
	{ "warning", EVENT_LEVEL_WARNING },
	{ "warn", EVENT_LEVEL_WARNING },
	{ "informational", EVENT_LEVEL_INFORMATIONAL },
	{ "information", EVENT_LEVEL_INFORMATIONAL },
	{ "info", EVENT_LEVEL_INFORMATIONAL },
	{ "verbose", EVENT_LEVEL_VERBOSE },
	{ NULL, 0 },
};

// NULL, with the error set, if the table has no such name.
static const struct named_value *look_up(const struct named_value *table, const char *typed, const char *what,
					 const char *general_advice, struct error *err)
{
	struct nearest_name nearest = { .typed = typed };
	for (; table->name; table++) {
		if (option_text_matches(typed, table->name))
			return table;
		nearest_name_offer(&nearest, table->name);
	}
	error_say(err, ERROR_INPUT, -EINVAL, "there is no %s \"%.100s\"", what, typed);
	if (nearest.best)
		error_advise(err, "Did you mean %s?", nearest.best);
	else
		error_advise(err, "%s", general_advice);
	return NULL;
}

int keywords_parse_names(const char *text, uint64_t *ret, struct error *err)
{
	CLEANUP(freep) char *plain = option_text_plain(text);
	uint64_t keywords = 0;
	for (char *rest = plain, *word; (word = option_text_next_word(&rest, "+,| \t\r\n"));) {
		const struct named_value *keyword =
			look_up(runtime_keywords, word, "runtime keyword",
				"Join names such as gc, jit, exception, contention and threading with \"+\".", err);
		if (!keyword)
			return -EINVAL;
		keywords |= keyword->value;
	}
	if (!keywords)
		return error_say(err, ERROR_INPUT, -EINVAL, "the list of runtime keywords is empty");
	*ret = keywords;
	return 0;
}

int event_level_parse(const char *text, uint32_t *ret, struct error *err)
{
	CLEANUP(freep) char *plain = option_text_plain(text);
	char *rest = plain;
	const char *word = option_text_next_word(&rest, "");
	if (!word)
		return error_say(err, ERROR_INPUT, -EINVAL, "the event level is empty");
	const char *digits = strncasecmp(word, "0x", 2) == 0 ? word + 2 : word;
	if (*digits && !digits[strspn(digits, "0123456789")]) {
		unsigned long number = strtoul(digits, NULL, 10);
		*ret = MIN(number, EVENT_LEVEL_VERBOSE);
		return 0;
	}
	const struct named_value *level =
		look_up(levels, word, "event level",
			"Use 0 to 5, or logalways, critical, error, warning, informational or verbose.", err);
	if (!level)
		return -EINVAL;
	*ret = level->value;
	return 0;
}
