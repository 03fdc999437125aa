/* For C and C++. */
#pragma once

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

extern char __executable_start[];

/* Does to this process what another tool's uretprobe would. */
static inline void probe_return(void *function)
{
	struct perf_event_attr attr = { 0 };
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");

	attr.size = sizeof(attr);
	attr.config = 1;
	attr.config1 = (long)"/proc/self/exe";
	attr.config2 = (char *)function - __executable_start;
	if (!type || fscanf(type, "%u", &attr.type) != 1 ||
	    syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		exit(1);
}
