#include "process/thread_data.h"

#define DOUBT_STACK_COUNT 4096 // The thread may have ended.

void thread_data_see(struct thread_data *data, pid_t tid, uint64_t thread_pointer, const struct unwound *stack)
{
	uint64_t size = thread_pointer - stack->root_sp;
	if (data->varies)
		return;
	if (stack->is_truncated) // A whole copy of that thread's will tell whether this one was too short.
		*data = (struct thread_data){ .proposed_size = data->proposed_size,
					      .doubter = tid,
					      .patience = DOUBT_STACK_COUNT };
	else if (!stack->root_sp || size > UINT16_MAX || (data->proposed_size && size != data->proposed_size))
		*data = (struct thread_data){ .varies = true };
	else if (data->patience && tid != data->doubter)
		data->patience--;
	else if (!data->proposer)
		*data = (struct thread_data){ .proposed_size = size, .proposer = tid };
	else if (tid != data->proposer)
		data->size = size;
}
