// Internal to the trace model. ASP.NET Core compiles an expression for each minimal-API handler and controller action,
// which binds the arguments and calls the app's method. The JIT often inlines that method, and then the expression,
// "lambda_method12", is all that stacks show of it.
#pragma once
#include "trace/interned.h"

#define HANDLER_CALLS ", which calls "

// Gives those expressions titles that say what they are and what they call, and makes them the app's own code. The
// other functions must be joined and have their titles.
void trace_name_handlers(struct trace_interned *interned);
