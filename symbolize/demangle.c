// A short mangled name can expand to a huge one, since its parts refer to earlier parts, and libiberty limits only its
// recursion. So the output callback jumps out of libiberty once the text is too long. Names that would keep it busy
// without any output are recognised beforehand, and left to a child process. So are those that need
// more stack than libiberty allows itself, and D's, whose demangler has no callback.
#include "symbolize/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

// Keeps out libiberty.h, whose xmalloc family clashes with ours; the demanglers' header needs only ansidecl.h from it.
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "base/alloc.h"
#include "base/text.h"

#define MAX_MANGLED 1024 // libiberty's limit for C++.
#define MAX_OUTPUT (64 << 10)
#define MAX_REFERENCES_WITH_PACKS 22
#define MAX_BINDER_DIGITS 2
#define BASE36 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define BASE62 BASE36 "abcdefghijklmnopqrstuvwxyz"

struct demangled_text {
	jmp_buf too_long;
	size_t length;
	char text[MAX_OUTPUT];
};

typedef int demangler(const char *name, int options, demangle_callbackref callback, void *context);

// D's demangler calls this and xmalloc. libiberty's own would bring a second xmalloc into the program.
void *xrealloc(void *old, size_t size);
void *xrealloc(void *old, size_t size)
{
	return xreallocarray(old, size, 1);
}

static void append(const char *text, size_t length, void *context)
{
	struct demangled_text *out = context;
	if (length > sizeof(out->text) - out->length)
		longjmp(out->too_long, 1);
	if (length) // An empty identifier comes as NULL.
		memcpy(out->text + out->length, text, length);
	out->length += length;
}

static bool run_demangler(demangler *function, const char *name, int options, struct demangled_text *out)
{
	out->length = 0;
	if (setjmp(out->too_long))
		return false;
	return function(name, DMGL_PARAMS | DMGL_ANSI | options, append, out) && out->length;
}

// The search for a parameter pack walks the expanded name, which each back reference (S_, S0_) can double.
static bool is_slow_cpp(const char *name)
{
	if (!strstr(name, "Dp") && !strstr(name, "sp") && !strstr(name, "sZ") && !strstr(name, "sP"))
		return false;
	size_t references = 0;
	for (const char *at = name; (at = strchr(at, 'S')); at++)
		references += at[1 + strspn(at + 1, BASE36)] == '_';
	return references > MAX_REFERENCES_WITH_PACKS;
}

// A function or dyn type (F, D) may bind a number of lifetimes (G), which are counted off one by one.
static bool is_slow_rust(const char *name)
{
	for (const char *at = name; (at = strchr(at, 'G')); at++) {
		size_t digits = strspn(at + 1, BASE62);
		if ((at[-1] == 'F' || at[-1] == 'D') && digits > MAX_BINDER_DIGITS && at[1 + digits] == '_')
			return true;
	}
	return false;
}

static bool is_d(const char *name)
{
	return text_starts_with(name, "_D") && (isdigit((unsigned char)name[2]) || strcmp(name, "_Dmain") == 0);
}

bool demangle_is_hard(const char *name)
{
	if (text_starts_with(name, "_Z"))
		return strlen(name) > MAX_MANGLED || is_slow_cpp(name);
	if (text_starts_with(name, "_R"))
		return strlen(name) > MAX_MANGLED || is_slow_rust(name);
	return is_d(name) || (text_starts_with(name, "_GLOBAL_") && is_slow_cpp(name));
}

static char *demangle_with(const char *name, int options)
{
	size_t length = strcspn(name, "@"); // Leaves out "@plt".
	CLEANUP(freep) char *mangled = xstrndup(name, length);
	CLEANUP(freep) char *from_d = is_d(name) ? dlang_demangle(mangled, DMGL_DLANG) : NULL;
	if (from_d)
		return strlen(from_d) <= MAX_OUTPUT ? xasprintf("%s%s", from_d, name + length) : NULL;
	struct demangled_text out;
	// Rust comes first: its older names are valid C++ too.
	if (run_demangler(rust_demangle_callback, mangled, 0, &out) ||
	    run_demangler(cplus_demangle_v3_callback, mangled, options, &out))
		return xasprintf("%.*s%s", (int)out.length, out.text, name + length);
	return NULL;
}

char *demangle(const char *name)
{
	return (name[0] == '_' && !demangle_is_hard(name) ? demangle_with(name, 0) : NULL) ?: xstrdup(name);
}

char *demangle_without_limits(const char *name)
{
	return demangle_with(name, DMGL_NO_RECURSE_LIMIT);
}
