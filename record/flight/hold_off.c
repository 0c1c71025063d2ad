#include "record/flight/hold_off.h"

#include "linux/clock.h"

#define COOLDOWN_NS NS_PER_S
// A trigger that never rests still gets dumps, and the default number of them lasts a night.
#define MAX_INCIDENT_NS (3600 * NS_PER_S)

bool hold_off_admit(struct hold_off *hold_off, enum trigger_kind kind, uint64_t time_ns, uint64_t quiet_ns,
		    uint64_t dumped_ns)
{
	bool continues = hold_off->began_ns && time_ns - hold_off->last_ns < MAX(quiet_ns, COOLDOWN_NS) &&
			 time_ns - hold_off->began_ns < MAX_INCIDENT_NS;
	hold_off->last_ns = time_ns;
	if (continues)
		return false;
	hold_off->began_ns = time_ns;
	// One incident often sets off several triggers. But how a process died is worth a dump of its own.
	return !dumped_ns || time_ns > dumped_ns + COOLDOWN_NS || kind == TRIGGER_EXIT || kind == TRIGGER_OOM;
}
