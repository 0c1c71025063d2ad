// Builds small ELF files in a scratch folder, which is the working directory of the tests.
#pragma once
#include <fcntl.h>
#include <stdio.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"

static inline void shell(const char *command)
{
	assert_int_equal(system(command), 0);
}

static inline void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

// The hexadecimal number that a command prints first.
static inline uint64_t number_from(const char *command)
{
	FILE *output = popen(command, "r");
	assert_non_null(output);
	char line[256];
	assert_non_null(fgets(line, sizeof(line), output));
	pclose(output);
	return strtoull(line, NULL, 16);
}

// Where a symbol lies in the file, according to objdump.
static inline uint64_t offset_of(const char *path, const char *symbol)
{
	CLEANUP(freep)
	char *command = xasprintf("objdump -dF %s | sed -n 's/^[0-9a-f]* <%s> (File Offset: //p'", path, symbol);
	return number_from(command);
}

static inline int enter_scratch_folder(void **state)
{
	char *path = xstrdup("/tmp/rec-trace-elf-XXXXXX");
	*state = path;
	return mkdtemp(path) ? chdir(path) : -1;
}

static inline int remove_scratch_folder(void **state)
{
	CLEANUP(freep) char *command = xasprintf("rm -r %s", (char *)*state);
	free(*state);
	return system(command);
}
