/* A kprobe that every thread hits as it gets a CPU, for kernels with no tracepoint there. */
#pragma once

/* Gives a disabled perf event whose BPF program would run on every CPU; or -1. */
int switch_probe_open(void);
