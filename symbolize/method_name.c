#include "symbolize/method_name.h"

#include <stdlib.h>

void method_name_free(struct method_name *name)
{
	free(name->assembly);
	free(name->type);
	free(name->name);
	free(name->signature);
	*name = (struct method_name){ 0 };
}
