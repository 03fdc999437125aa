# Builds the library that `record --heap` preloads, which dwprof embeds.
#
# It must load beside any C library and in any program. So it names no library that it needs, and
# takes none of the user's flags or sanitizers. Its dlopen() relies on a tail call.

PRELOAD := $(BUILD)/obj/preload/preload.so
PRELOAD_OBJECTS := $(call objects_of,$(wildcard preload/*.c))
PRELOAD_CFLAGS := $(filter --sysroot=%,$(ALL_CFLAGS)) -std=gnu11 $(WARNINGS) -O2 -fPIC \
	-fvisibility=hidden -fno-builtin -fno-stack-protector -fasynchronous-unwind-tables \
	-foptimize-sibling-calls -U_FORTIFY_SOURCE $(if $(filter aarch64,$(MACHINE)),-mno-outline-atomics)

$(PRELOAD_OBJECTS): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -iquote . $(PRELOAD_CFLAGS) -MMD -MP -c $< -o $@

# Other linkers refuse the script, or leave the symbols read-only.
$(PRELOAD): preload/writable_symbols.ld $(PRELOAD_OBJECTS)
	$(CC) $(PRELOAD_CFLAGS) -shared -nostdlib -fuse-ld=bfd -o $@ -T $^ \
		-Wl,--build-id,--no-undefined,--eh-frame-hdr,--hash-style=both,-z,now,-z,noexecstack

$(BUILD)/obj/sampler/heap/preload.o: $(PRELOAD)
