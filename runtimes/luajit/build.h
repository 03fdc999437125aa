/* A build of LuaJIT: what its VM's own instructions say of the layout of its objects. */
#pragma once

#include "runtimes/luajit/built_ins.h"
#include "runtimes/runtime.h"

struct build {
	struct runtime_build common;
	enum arch arch;
	uint8_t *code;		  /* of the VM */
	uint32_t dispatch_offset; /* x86-64: from the global state to where r14 points */
	uint32_t traces_offset;	  /* from that state to the pointer to all traces; 0 if not known */
	uint32_t exit_start, exit_end; /* x86-64: the code that runs on an exiting trace's stack */
	struct built_ins built_ins;
};

/* As recognise() in struct runtime. */
MUST_CHECK struct error *build_recognise(const struct image *image, Elf *elf,
					 struct runtime_build **found);

void build_free(struct runtime_build *common);

/* Whether the VM's code at @offset is @pattern: bytes in hexadecimal, or ?? for any. */
bool build_matches(const struct build *build, uint64_t offset, const char *pattern);
