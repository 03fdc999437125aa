/* What the running kernel has for BPF, beyond Linux 5.10. Its version would not tell. */
#pragma once

#include "core/base.h"

/* For waits. To find these takes some 20 ms. */
struct wait_features {
	bool has_resume_tracepoint; /* sched_exit_tp */
	bool has_switch_state;	    /* as an argument of sched_switch */
	bool has_iterators;	    /* over tasks; they need BTF */
	bool reads_other_threads;   /* bpf_copy_from_user_task() */
};

struct wait_features kernel_features_for_waits(void);

/* Whether a program can be attached with a cookie, which tells it where it runs. */
bool kernel_features_has_cookies(void);
