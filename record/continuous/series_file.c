#include "record/continuous/series_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/time_units.h"
#include "events/series_keys.h"
#include "record/sinks/output_name.h"

#define MAX_WORD_LENGTH 64
#define UNIX_NS_LENGTH 19
#define HEAD_SIZE 512 // The keys of a series come before those whose values the user chooses.

// Only what a shell, a URL and an object store take as it is. A process chooses its own name.
static char *make_word(const char *text)
{
	char *word = xstrndup(*text ? text : "_", MAX_WORD_LENGTH);
	for (char *c = word; *c; c++) {
		bool is_plain = (*c >= '0' && *c <= '9') || (*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z');
		if (!is_plain && (c == word || (*c != '-' && *c != '.')))
			*c = '_';
	}
	return word;
}

char *series_file_name(const char *name, const char *host, uint64_t start_unix_ns, const char *recording_id,
		       uint64_t number)
{
	char stamp[32];
	time_t seconds = start_unix_ns / NS_PER_S;
	struct tm utc;
	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
	CLEANUP(freep) char *name_word = make_word(name), *host_word = make_word(host);
	return xasprintf("%s_%s_%s_%s_%06" PRIu64 TRACE_EXTENSION, name_word, host_word, stamp, recording_id, number);
}

char *series_file_unfinished_name(const char *name)
{
	size_t length = strlen(name);
	return xasprintf("%.*s_unfinished" TRACE_EXTENSION, (int)(length - MIN(length, strlen(TRACE_EXTENSION))), name);
}

void series_file_correct_end(int fd, uint64_t end_unix_ns, bool is_exact)
{
	char head[HEAD_SIZE], digits[UNIX_NS_LENGTH + 2];
	ssize_t size = pread(fd, head, sizeof(head), 0);
	const char *key = memmem(head, MAX(size, 0), KEY_END_UNIX_NS, strlen(KEY_END_UNIX_NS));
	// A byte with its length precedes the value.
	ssize_t offset = key ? key - head + (ssize_t)strlen(KEY_END_UNIX_NS) + 1 : size;
	if (offset + UNIX_NS_LENGTH > size || head[offset - 1] != UNIX_NS_LENGTH ||
	    snprintf(digits, sizeof(digits), UNIX_NS_FORMAT, end_unix_ns) != UNIX_NS_LENGTH)
		return;
	int order = memcmp(digits, head + offset, UNIX_NS_LENGTH);
	if (order < 0 || (order && is_exact))
		(void)!pwrite(fd, digits, UNIX_NS_LENGTH, offset);
}
