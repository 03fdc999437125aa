# Builds dwprof. `make help` lists the targets.

BUILD ?= build
CFLAGS ?= -O2 -g
BPF_CC ?= clang
PKG_CONFIG ?= pkg-config

PACKAGES := libbpf libdw libelf libzstd libdeflate liblzma libxxhash zlib
FOLDERS := core modules unwind symbols formats sampler runtimes pipeline report annotate lib

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
ALL_CPPFLAGS := -D_GNU_SOURCE -iquote . -DBUILD_DIR='"$(BUILD)"' $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(SANITIZERS) $(CFLAGS)
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -liberty -lm $(LDLIBS)
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

MACHINE := $(shell $(CC) -dumpmachine | cut -d- -f1)
BPF_FLAGS := -target bpf -mcpu=v2 -std=gnu11 -O2 -g -D__TARGET_ARCH_$(subst aarch64,arm64,$(MACHINE:_64=)) \
	-iquote . -idirafter /usr/include/$(MACHINE)-linux-gnu \
	-Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)

objects_of = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
ENGINE_SOURCES := $(filter-out lib/abi/%,$(wildcard $(FOLDERS:=/*.c) $(FOLDERS:=/*/*.c)))
CLI_SOURCES := $(wildcard cli/*.c cli/*/*.c)
ENGINE := $(BUILD)/engine.a

# The parts that a build can leave out, as a static one does: WITHOUT_ZYDIS=1 and so on. Each lists
# the sources, libraries and pkg-config packages that only it needs. In C, WITHOUT_PART is then
# defined, and what would have used the part returns error_left_out().
PARTS += ZYDIS
ZYDIS_SOURCES := unwind/x86/decoder.c
ZYDIS_LIBS := -lZydis
PARTS += DEBUGINFOD
PARTS += MICROHTTPD
MICROHTTPD_SOURCES := $(wildcard cli/serve/*.c)

PARTS += LIBUNWIND
LIBUNWIND_LIBS := -lunwind-ptrace -lunwind-generic -lunwind -llzma

PARTS += TRACEEVENT
TRACEEVENT_SOURCES := formats/tracepoint_guard.c
TRACEEVENT_LIBS := -ltraceevent

PARTS += NCURSES
NCURSES_SOURCES := $(wildcard cli/browser/*.c)
NCURSES_LIBS := -lncursesw -ltinfo

LEFT_OUT = $(foreach part,$(PARTS),$(if $(WITHOUT_$(part)),$(part)))
of_parts = $(foreach part,$(1),$($(part)_$(2)))
ALL_CPPFLAGS += $(LEFT_OUT:%=-DWITHOUT_%)
ENGINE_SOURCES := $(filter-out $(call of_parts,$(LEFT_OUT),SOURCES),$(ENGINE_SOURCES))
CLI_SOURCES := $(filter-out $(call of_parts,$(LEFT_OUT),SOURCES),$(CLI_SOURCES))
PACKAGES += $(call of_parts,$(filter-out $(LEFT_OUT),$(PARTS)),PACKAGES)
LIBS += $(call of_parts,$(filter-out $(LEFT_OUT),$(PARTS)),LIBS)

include scripts/static.mk
ALL_CPPFLAGS += $(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null)

.DEFAULT_GOAL := all

.DELETE_ON_ERROR:
.PHONY: all check check-debian clean compile_commands.json demo help lint

all: $(BUILD)/dwprof ## Build build/dwprof and the library; installs nothing

$(BUILD)/dwprof: $(call objects_of,$(CLI_SOURCES)) $(ENGINE)
	$(LINK)

$(BUILD)/obj/cli/memory.o: ALL_CPPFLAGS += $(if $(SANITIZE),-DWITH_SANITIZER)

$(ENGINE): $(call objects_of,$(ENGINE_SOURCES))
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# The runtimes' own BPF code, as bpf/walkers.bpf.h describes it.
WALKERS := $(wildcard runtimes/*/walker.bpf.h)
WALKER_NAMES := $(WALKERS:runtimes/%/walker.bpf.h=%)
WALKER_FLAGS := $(WALKERS:%=-include %) -D'DWPROF_FOR_EACH_WALKER(f)=$(patsubst %,f(%),$(WALKER_NAMES))'

$(BUILD)/obj/runtimes/walkers.o: ALL_CPPFLAGS += $(WALKER_FLAGS)
$(BUILD)/obj/runtimes/walkers.o: $(WALKERS)

# No flag of the host's compiler changes the BPF objects. So a build may take those of an earlier
# one, in the folder BPF_FROM.
ifdef BPF_FROM
COMPILE_BPF = mkdir -p $(@D) && cp $(BPF_FROM)/obj/bpf/$(@F) $@
else
define COMPILE_BPF
@mkdir -p $(@D)
$(BPF_CC) $(BPF_FLAGS) $(WALKER_FLAGS) $(1) -MMD -MP -c $< -o $@
$(if $(BPF_STRIP),$(BPF_STRIP) $@)
endef
endif

$(BUILD)/obj/bpf/%.o: bpf/%.c $(WALKERS)
	$(COMPILE_BPF)

# Without the walkers, whose relocations would need the kernel's BTF.
$(BUILD)/obj/bpf/calibration.bpf.o: WALKER_FLAGS :=

$(BUILD)/obj/bpf/sleepers.bpf.o: bpf/sleepers.bpf.c $(WALKERS)
	$(call COMPILE_BPF,-DDWPROF_SWEEP -DDWPROF_OTHER_THREADS)

$(BUILD)/obj/bpf/offers.bpf.o: bpf/sleepers.bpf.c $(WALKERS)
	$(call COMPILE_BPF,-DDWPROF_SWEEP)

$(BUILD)/obj/bpf/listed.bpf.o: bpf/sleepers.bpf.c $(WALKERS)
	$(call COMPILE_BPF,-DDWPROF_LISTED_SWEEP)

# The assembler embeds these files, so the compiler does not know of the dependencies.
$(BUILD)/obj/report/html.o: $(wildcard report/page/*)
$(BUILD)/obj/sampler/bpf/bpf_sampler.o: $(BUILD)/obj/bpf/sampler.bpf.o
$(BUILD)/obj/sampler/bpf/own_structs.o: $(BUILD)/obj/bpf/calibration.bpf.o
$(BUILD)/obj/sampler/bpf/bpf_waits.o: $(patsubst %,$(BUILD)/obj/bpf/%.bpf.o,switches sleepers offers listed)
$(BUILD)/obj/sampler/probes/bpf_probes.o: $(BUILD)/obj/bpf/probes.bpf.o

demo: ## Install what is missing, profile a small program, and show the report
	scripts/demo

check: ## Install what is missing, and run all the tests as root
	scripts/check

check-debian: ## As root, run the demo and all the tests in a chroot of Debian; SUITE=trixie picks the release
	scripts/install-packages minimal
	scripts/on-minimal-debian demo check

lint: compile_commands.json ## Run the linters; FILES=... picks files
	scripts/lint $(FILES)

compile_commands.json: ## Describe the build for editors and clang-tidy
	$(MAKE) --dry-run --always-make test-build bench-build | scripts/compile-commands >$@

clean: ## Remove all that was built
	$(RM) -r $(BUILD)

help: ## List the targets
	@sed -n 's/^\([a-z_.-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 24

include preload/rules.mk
include lib/rules.mk lib/abi/rules.mk packaging/rules.mk scripts/install.mk demo/rules.mk tests/rules.mk bench/rules.mk
include tests/fuzz/rules.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
