// The name of a .NET method, in the parts that the runtime's own events use. Readers show it as
// Assembly!Namespace.Type.Method(arguments).
#pragma once
#include <stdint.h>

struct method_name {
	char *assembly; // Without ".dll".
	char *type;	// "Namespace.Outer+Inner", "List`1[System.__Canon]".
	char *name;
	char *signature; // "instance void  (int32)", or "".
	uint32_t token;	 // 0 if unknown.
};

// Frees the parts and zeroes them. Also serves as a CLEANUP guard.
void method_name_free(struct method_name *name);
