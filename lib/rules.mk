# Builds libdwprof from the objects that the dwprof command is linked from.

VERSION := $(shell sed -n 's/^\#define DWPROF_VERSION "\(.*\)"/\1/p' core/base.h)
SONAME := libdwprof.so.0
OBJCOPY ?= objcopy

LIBRARY_OBJECTS := $(call objects_of,$(wildcard lib/*.c))
LIBRARY_FILES := $(BUILD)/$(SONAME) $(BUILD)/libdwprof.a

# The runtimes' walkers, for the BPF programs of other tools.
WALKERS_HEADER := $(BUILD)/include/dwprof/runtimes.bpf.h

# What the engine's objects may need beyond the C library. The shared library keeps those in use.
LIBRARY_PACKAGES := libdw libelf libzstd libdeflate liblzma zlib libxxhash
LIBRARY_LIBS = $(shell $(PKG_CONFIG) --libs $(1) $(LIBRARY_PACKAGES)) \
	$(if $(WITHOUT_ZYDIS),,$(ZYDIS_LIBS)) -lm -pthread

ifndef STATIC
all: $(LIBRARY_FILES) $(WALKERS_HEADER)

# Hidden functions are called and inlined as they would be in a program, so the command pays nothing.
$(call objects_of,$(ENGINE_SOURCES)): ALL_CFLAGS += -fPIC -fvisibility=hidden
$(call objects_of,$(ENGINE_SOURCES)): lib/rules.mk
endif

$(WALKERS_HEADER): scripts/join-walkers $(wildcard $(WALKER_NAMES:%=runtimes/%/*.h))
	@mkdir -p $(@D)
	scripts/join-walkers $(WALKER_NAMES) >$@

# One object, with what the public functions need of the engine and of libiberty, and no global
# name but theirs. So the archive's names cannot clash with a program's own either.
$(BUILD)/obj/libdwprof.o: $(LIBRARY_OBJECTS) $(ENGINE)
	$(CC) -r -nostdlib -o $@ $^ $(shell $(CC) -print-file-name=libiberty.a)
	$(OBJCOPY) $$(sed -n 's/^\t*\(dwprof_.*\);/--keep-global-symbol=\1/p' lib/dwprof.map) $@

$(BUILD)/libdwprof.a: $(BUILD)/obj/libdwprof.o
	$(RM) $@
	$(AR) rcs $@ $<

# clang leaves a sanitizer's runtime for the program to bring.
$(BUILD)/$(SONAME): $(BUILD)/obj/libdwprof.o lib/dwprof.map
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -o $@ $< -Wl,-soname,$(SONAME) \
		-Wl,--version-script,lib/dwprof.map,--as-needed $(if $(SANITIZE),,-z defs) \
		$(call LIBRARY_LIBS) $(LDLIBS)
