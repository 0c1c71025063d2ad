// The native frame between two managed ones.
int bridge_call(int (*callback)(void));

int bridge_call(int (*callback)(void))
{
	return callback() + 1;
}
