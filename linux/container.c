#include "linux/container.h"

#include <linux/capability.h>
#include <linux/magic.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "linux/cgroup.h"
#include "linux/cgroup_view.h"
#include "linux/perf_events.h"
#include "linux/pods.h"

#define FIRST_USER_NAMESPACE 0xEFFFFFFDU // PROC_USER_INIT_INO

bool container_surrounds_us(void)
{
	struct statfs root;
	CLEANUP(buffer_free) struct buffer groups = { 0 };
	// /.dockerenv proves nothing: it stays in a machine that boots from an exported image.
	return (statfs("/", &root) == 0 && root.f_type == OVERLAYFS_SUPER_MAGIC) ||
	       access("/run/.containerenv", F_OK) == 0 || pods_is_inside() ||
	       (cgroup_read(0, &groups) == 0 && cgroup_find_container(buffer_string(&groups)));
}

// The kernel itself would answer these arguments with EINVAL or EFAULT, or with EACCES for want of privilege.
static bool is_filtered(long system_call)
{
	return prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER && syscall(system_call, -1L, 0L, 0L, 0L, 0L) < 0 &&
	       (errno == EPERM || errno == ENOSYS);
}

// A capability outside the bounding set is one that not even the container's root can have.
static void list_withheld(unsigned needs, struct buffer *names, struct buffer *flags)
{
	bool is_paranoid = file_read_number("/proc/sys/kernel/perf_event_paranoid", 2) >= 3;
	bool is_admin = has_capability(CAP_SYS_ADMIN);
	const struct {
		bool is_needed;
		unsigned number;
		const char *name;
	} capabilities[] = {
		{ needs & NEEDS_PERF && is_paranoid, CAP_SYS_ADMIN, "SYS_ADMIN" },
		{ needs & NEEDS_PERFMON && !is_admin, CAP_PERFMON, "PERFMON" },
		{ needs & NEEDS_BPF && !is_admin, CAP_BPF, "BPF" },
		{ needs & NEEDS_KERNEL_NAMES, CAP_SYSLOG, "SYSLOG" },
		{ needs & NEEDS_OTHER_USERS, CAP_SYS_PTRACE, "SYS_PTRACE" },
		{ needs & NEEDS_OTHER_USERS, CAP_DAC_OVERRIDE, "DAC_OVERRIDE" },
		{ needs & NEEDS_LOCKED_MEMORY, CAP_IPC_LOCK, "IPC_LOCK" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		if (!capabilities[i].is_needed || prctl(PR_CAPBSET_READ, capabilities[i].number) != 0)
			continue;
		buffer_printf(names, "%sCAP_%s", names->size ? " and " : "", capabilities[i].name);
		buffer_printf(flags,
			      !pods_is_inside() ? " --cap-add %s"
			      : flags->size	? ", %s"
						: "%s",
			      capabilities[i].name);
	}
}

// containerd's seccomp profile allows the calls once the container has the capabilities, so those come first.
static bool explain_in_pod(const char *what, const char *names, const char *words, const char *call, struct error *err)
{
	if (*names) {
		error_say(err, ERROR_MACHINE, -EPERM, "no permission for %s: this container lacks %s", what, names);
		error_advise(err, "Add %s to its securityContext.capabilities.add%s.", words,
			     geteuid() ? ", and set runAsUser: 0" : "");
	} else if (call) {
		error_say(err, ERROR_MACHINE, -EPERM,
			  "no permission for %s: this container's seccomp profile forbids %s", what, call);
		error_advise(err, "Set its securityContext.seccompProfile.type to Unconfined.");
	} else if (geteuid()) {
		error_say(err, ERROR_MACHINE, -EPERM,
			  "no permission for %s: in a pod, only root gets the added capabilities", what);
		error_advise(err, "Set runAsUser: 0 and runAsNonRoot: false in this container's securityContext.");
	}
	return *names || call || geteuid();
}

bool container_explain_refusal(unsigned needs, const char *what, struct error *err)
{
	if (!container_surrounds_us())
		return false;
	struct stat users;
	if (needs & (NEEDS_PERFMON | NEEDS_BPF | NEEDS_KERNEL_NAMES) && stat("/proc/self/ns/user", &users) == 0 &&
	    users.st_ino != FIRST_USER_NAMESPACE) {
		error_say(err, ERROR_MACHINE, -EPERM,
			  "no permission for %s: this container has a user namespace, whose capabilities do not count",
			  what);
		error_advise(err, pods_is_inside()
					  ? "Set hostUsers: true in this pod's spec, or record from the node."
					  : "Start it with root's engine and --userns=host, or record from the host.");
		return true;
	}
	CLEANUP(buffer_free) struct buffer names = { 0 }, flags = { 0 };
	const char *call = needs & NEEDS_PERF && is_filtered(SYS_perf_event_open) ? "perf_event_open"
			   : needs & NEEDS_BPF && is_filtered(SYS_bpf)		  ? "bpf"
										  : NULL;
	list_withheld(call && pods_is_inside() ? needs | NEEDS_PERFMON : needs, &names, &flags);
	if (pods_is_inside())
		return explain_in_pod(what, buffer_string(&names), buffer_string(&flags), call, err);
	if (!names.size && !call)
		return false;
	bool lacks_capabilities = names.size;
	if (call) {
		buffer_printf(&names, "%sa seccomp profile that allows %s", lacks_capabilities ? ", and " : "", call);
		buffer_text(&flags, " --security-opt seccomp=unconfined");
	}
	error_say(err, ERROR_MACHINE, -EPERM, "no permission for %s: this container lacks %s", what,
		  buffer_string(&names));
	error_advise(err, "Start it with%s%s.", buffer_string(&flags),
		     lacks_capabilities && geteuid() ? " --user 0" : "");
	return true;
}
