// Internal to categories.c: what the names of functions and threads say. Each gives CATEGORY_UNKNOWN if nothing.
#pragma once
#include "analysis/categories.h"

// Of a function or stub of the runtime: the work that it does with all that it calls.
enum category category_of_runtime_function(const char *name);
// Of a method of the framework: the runtime's service that it is a part of.
enum category category_of_framework_method(const char *name);
// The same for the runtime's native code that such a method calls, if that has no name.
enum category category_of_runtime_call(const char *caller);
enum category category_of_thread(const char *name);
