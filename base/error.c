#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/open_files.h"

PRINTF(3, 0) static void fill(struct error *err, enum error_kind kind, const char *format, va_list arguments)
{
	err->kind = kind;
	err->remedy[0] = '\0';
	vsnprintf(err->cause, sizeof(err->cause), format, arguments);
}

int error_set(struct error *err, int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fill(err, ERROR_FAILED, format, arguments);
	va_end(arguments);
	char text[128];
	size_t used = strlen(err->cause);
	snprintf(err->cause + used, sizeof(err->cause) - used, ": %s", strerror_r(-code, text, sizeof(text)));
	error_blame_open_files(err, code);
	return code;
}

int error_say(struct error *err, enum error_kind kind, int code, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	fill(err, kind, format, arguments);
	va_end(arguments);
	return code;
}

void error_advise(struct error *err, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(err->remedy, sizeof(err->remedy), format, arguments);
	va_end(arguments);
}

void error_blame_open_files(struct error *err, int code)
{
	if (code != -EMFILE)
		return;
	err->kind = ERROR_MACHINE;
	error_advise(err, "Raise the limit on open files (ulimit -n), which is %d.", open_files_limit());
}
