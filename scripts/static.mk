# `make static ARCH=arm64|x86_64` builds $(BUILD)/ARCH/dwprof, which needs nothing but a kernel.
#
# It unpacks Debian's static libraries into a sysroot, and runs make again with STATIC=ARCH.

# What only a workstation needs: names from PARTS, if this version has them.
STATIC_WITHOUT := DEBUGINFOD NCURSES MICROHTTPD

DEBIAN_arm64 := arm64
TRIPLET_arm64 := aarch64-linux-gnu
STATIC_WITHOUT_arm64 := ZYDIS
DEBIAN_x86_64 := amd64
TRIPLET_x86_64 := x86_64-linux-gnu

ifndef STATIC

ARCH ?= $(subst aarch64,arm64,$(MACHINE))
STATIC_GOALS ?= dwprof
STATIC_CC ?= $(firstword $(shell which $(TRIPLET_$(ARCH))-gcc $(TRIPLET_$(ARCH))-gcc-12))
SYSROOT_PACKAGES = $(shell awk '{ for (i = 2; i <= NF; i++) \
	if ($$1 == "sysroot" || ($$1 == "build" && $$i ~ /-dev$$/)) print $$i }' scripts/packages.txt)

.PHONY: static
static: $(if $(DEBIAN_$(ARCH)),$(BUILD)/$(ARCH)/sysroot.list) ## Build build/ARCH/dwprof, fully static; ARCH=arm64 or x86_64
	$(if $(DEBIAN_$(ARCH)),,$(error ARCH must be arm64 or x86_64, not '$(ARCH)'))
	$(if $(STATIC_CC),,$(error there is no $(TRIPLET_$(ARCH))-gcc: run scripts/install-packages build static))
	$(MAKE) STATIC=$(ARCH) BUILD=$(BUILD)/$(ARCH) CC='$(STATIC_CC)' SANITIZE= \
		AR=$(TRIPLET_$(ARCH))-ar $(patsubst %,WITHOUT_%=1,$(STATIC_WITHOUT) $(STATIC_WITHOUT_$(ARCH))) \
		$(addprefix $(BUILD)/$(ARCH)/,$(STATIC_GOALS))

# Debian has no static Zydis, so its source comes too.
$(BUILD)/%/sysroot.list: scripts/packages.txt
	scripts/unpack-packages $(DEBIAN_$*) $(@D)/sysroot $(SYSROOT_PACKAGES)
	$(if $(filter ZYDIS,$(STATIC_WITHOUT_$*)),,scripts/unpack-packages source $(@D)/zydis zydis)
	echo $(SYSROOT_PACKAGES) >$@

else

SYSROOT := $(abspath $(BUILD)/sysroot)
SYSROOT_LIBS := $(SYSROOT)/usr/lib/$(TRIPLET_$(STATIC))
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) PKG_CONFIG_LIBDIR=$(SYSROOT_LIBS)/pkgconfig \
	$(PKG_CONFIG) --static
BPF_FLAGS := -isystem $(SYSROOT)/usr/include/$(TRIPLET_$(STATIC)) --sysroot=$(SYSROOT) $(BPF_FLAGS)
# The kernel reads only the BTF of a program, and its DWARF would be half of what is embedded.
BPF_STRIP := llvm-strip --strip-debug
ALL_CFLAGS += --sysroot=$(SYSROOT) -ffunction-sections -fdata-sections

# The symbols stay behind in dwprof.debug. Segments are aligned for every size of page.
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -static -B$(SYSROOT_LIBS) -Wl,--gc-sections,-z,max-page-size=65536 \
	-o $@.debug $^ -Wl,--start-group $(filter-out $(ZYDIS_LIBS),$(LIBS)) -Wl,--end-group && \
	$(TRIPLET_$(STATIC))-strip -o $@ $@.debug

$(BUILD)/obj/cli/memory.o: ALL_CPPFLAGS += -DWITH_WRAPPED_ALLOCATOR
$(BUILD)/dwprof: override LDFLAGS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc

ifndef WITHOUT_ZYDIS
$(ENGINE): $(patsubst %,$(BUILD)/obj/zydis/%.o,Decoder DecoderData Register SharedData)

$(BUILD)/obj/zydis/%.o: $(BUILD)/zydis/src/%.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -w -DZYDIS_STATIC_BUILD -DZYDIS_DISABLE_ENCODER -DNDEBUG \
		-I$(BUILD)/zydis/include -I$(BUILD)/zydis/src -c $< -o $@
endif

endif
