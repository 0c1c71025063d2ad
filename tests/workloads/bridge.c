#include <stdlib.h>

// The native frame between two managed ones.
int bridge_call(int (*callback)(void));
void *bridge_allocate(int size);

void *bridge_allocate(int size)
{
	return calloc(1, size);
}

int bridge_call(int (*callback)(void))
{
	return callback() + 1;
}
