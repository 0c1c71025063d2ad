#include "nettrace-reader/file_kind.h"

#define SIGNATURE(text) text, sizeof(text) - 1

static const struct file_kind {
	const char *signature;
	size_t size;
	const char *name;
	const char *remedy;
} kinds[] = {
	{ SIGNATURE("PERFILE2"), "a perf.data file", "read it with perf report" },
	{ SIGNATURE("\x1f\x8b"), "a gzip file", "unpack it with gunzip" },
	{ SIGNATURE("\x28\xb5\x2f\xfd"), "a zstd file", "unpack it with unzstd" },
	{ SIGNATURE("\3757zXZ"), "an xz file", "unpack it with unxz" },
	{ SIGNATURE("PK\3\4"), "a zip archive", "unpack it with unzip" },
	{ SIGNATURE("\177ELF"), "a program or a core dump", "give the file that a recording wrote" },
	{ SIGNATURE("\x14\0\0\0!Fas"), "a .netperf, .etlx or .gcdump file", "open it with PerfView" },
	{ SIGNATURE("{"), "JSON text", "give the .nettrace file that it was converted from" },
};

int file_kind_reject(struct cursor start, struct error *err)
{
	for (const struct file_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		if (start.left >= kind->size && memcmp(start.pos, kind->signature, kind->size) == 0) {
			error_say(err, ERROR_INPUT, -ENOEXEC, "not a .nettrace file: it looks like %s", kind->name);
			error_advise(err, "%s", kind->remedy);
			return -ENOEXEC;
		}
	}
	error_say(err, ERROR_INPUT, -ENOEXEC, "not a .nettrace file: it does not start with \"Nettrace\"");
	error_advise(err, "give a file from rec-trace or dotnet-trace");
	return -ENOEXEC;
}
