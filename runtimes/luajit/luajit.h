/* LuaJIT 2.1 with GC64, on x86-64 and arm64. bpf/luajit.bpf.h is its other half. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime luajit_runtime;
