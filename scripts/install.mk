# `make install` puts dwprof under $(DESTDIR)$(PREFIX). Each kind of file has a target of its own.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/dwprof
BASHDIR ?= $(DATADIR)/bash-completion/completions
ZSHDIR ?= $(DATADIR)/zsh/site-functions
INSTALL ?= install

# capture.bpf.h, and all that it may include from bpf/ on any architecture.
BPF_HEADERS = $(sort $(filter bpf/%.h,$(foreach arch,x86 arm64,$(shell $(BPF_CC) \
	$(filter-out -D__TARGET_ARCH_%,$(BPF_FLAGS)) -D__TARGET_ARCH_$(arch) -w -MM \
	-D'DWPROF_FOR_EACH_WALKER(f)=' bpf/capture.bpf.h))))

# The architectures that `make static` has built for.
STATIC_BUILT = $(patsubst $(BUILD)/%/dwprof,%,$(wildcard $(BUILD)/arm64/dwprof $(BUILD)/x86_64/dwprof))

DOCS = README.md CHANGELOG.md \
	$(wildcard docs/* examples/Makefile examples/*.[ch] examples/*.py examples/tutorial/*) \
	$(filter-out %.mk,$(wildcard packaging/*.*))

.PHONY: install install-program install-help install-docs install-static install-library

install: install-program install-help install-docs install-static install-library ## Install under PREFIX (/usr/local), within DESTDIR

install-program: $(BUILD)/dwprof
	$(INSTALL) -D -m 755 $< "$(DESTDIR)$(BINDIR)/dwprof"

install-help: $(HELP_FILES)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(HELP)/*.1
	$(INSTALL) -D -m 644 $(HELP)/dwprof.bash "$(DESTDIR)$(BASHDIR)/dwprof"
	$(INSTALL) -D -m 644 $(HELP)/dwprof.zsh "$(DESTDIR)$(ZSHDIR)/_dwprof"

# They keep their folders, for the sake of the links between them.
install-docs:
	for file in $(DOCS); do \
		$(INSTALL) -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; \
	done

# These are sent to phones and other machines, so their place does not follow LIBDIR.
install-static:
	for arch in $(STATIC_BUILT); do \
		$(INSTALL) -D -m 755 $(BUILD)/$$arch/dwprof "$(DESTDIR)$(PREFIX)/lib/dwprof/$$arch/dwprof" || exit; \
	done

# A path in a .pc file has a backslash before each space, and sed's replacement before more.
EMPTY :=
for_pc = $(subst &,\&,$(subst $(EMPTY) ,\\ ,$(1)))
under_prefix = $(subst $(call for_pc,$(PREFIX))/,$${prefix}/,$(call for_pc,$(1)))

install-library: $(LIBRARY_FILES) $(WALKERS_HEADER)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/dwprof" lib/dwprof.h $(BPF_HEADERS) $(WALKERS_HEADER)
	$(INSTALL) -D -m 644 $(BUILD)/libdwprof.a "$(DESTDIR)$(LIBDIR)/libdwprof.a"
	$(INSTALL) -m 755 $(BUILD)/$(SONAME) "$(DESTDIR)$(LIBDIR)/libdwprof.so.$(VERSION)"
	ln -sf libdwprof.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libdwprof.so"
	$(INSTALL) -D -m 644 /dev/null "$(DESTDIR)$(LIBDIR)/pkgconfig/dwprof.pc"
	sed -e 's|@PREFIX@|$(call for_pc,$(PREFIX))|' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@LIBDIR@|$(call under_prefix,$(LIBDIR))|' \
		-e 's|@INCLUDEDIR@|$(call under_prefix,$(INCLUDEDIR))|' \
		-e 's|@BPF_CFLAGS@|$(filter -D__TARGET_ARCH_%,$(BPF_FLAGS)) -idirafter /usr/include/$(MACHINE)-linux-gnu|' \
		-e 's|@LIBS@|$(strip $(call LIBRARY_LIBS,--static))|' \
		lib/dwprof.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/dwprof.pc"
