// A short mangled name can expand to a huge one, since its parts refer to earlier parts, and libiberty limits only its
// recursion. So the output callback jumps out of libiberty once the text is too long. Names that would keep it busy
// without any output are recognised beforehand and left mangled.
#include "symbolize/demangle.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

// Keeps out libiberty.h, whose xmalloc family clashes with ours; the demanglers' header needs only ansidecl.h from it.
#define LIBIBERTY_H
#include <libiberty/ansidecl.h>
#include <libiberty/demangle.h>

#include "base/alloc.h"

#define MAX_MANGLED 4096
#define MAX_OUTPUT 8192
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

static void append(const char *text, size_t length, void *context)
{
	struct demangled_text *out = context;
	if (length > sizeof(out->text) - out->length)
		longjmp(out->too_long, 1);
	if (length) // An empty identifier comes as NULL.
		memcpy(out->text + out->length, text, length);
	out->length += length;
}

static bool run_demangler(demangler *function, const char *name, struct demangled_text *out)
{
	out->length = 0;
	if (setjmp(out->too_long))
		return false;
	return function(name, DMGL_PARAMS | DMGL_ANSI, append, out) && out->length;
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
	if (strncmp(name, "_R", 2) != 0)
		return false;
	for (const char *at = name; (at = strchr(at, 'G')); at++) {
		size_t digits = strspn(at + 1, BASE62);
		if ((at[-1] == 'F' || at[-1] == 'D') && digits > MAX_BINDER_DIGITS && at[1 + digits] == '_')
			return true;
	}
	return false;
}

char *demangle(const char *name)
{
	size_t length = strcspn(name, "@"); // Leaves out "@plt".
	if (name[0] != '_' || length > MAX_MANGLED)
		return xstrdup(name);
	CLEANUP(freep) char *mangled = xstrndup(name, length);
	struct demangled_text out;
	// Rust comes first: its older names are valid C++ too.
	if ((!is_slow_rust(mangled) && run_demangler(rust_demangle_callback, mangled, &out)) ||
	    (!is_slow_cpp(mangled) && run_demangler(cplus_demangle_v3_callback, mangled, &out)))
		return xasprintf("%.*s%s", (int)out.length, out.text, name + length);
	return xstrdup(name);
}
