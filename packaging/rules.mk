# Makes the manual pages and completions from dwprof's own help, the source archive, and Debian's packages.

HELP := $(BUILD)/help
HELP_FILES := $(HELP)/dwprof.1 $(HELP)/dwprof.bash $(HELP)/dwprof.zsh
FROM_HELP = awk -v program=$(BUILD)/dwprof -f packaging/help/read.awk

RELEASE := dwprof-$(VERSION)
ARCHIVE := $(BUILD)/$(RELEASE).tar.gz
# The date in the pages and the packages. `make dist` gives every file the time of the commit.
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || stat -c %Y GNUmakefile)
release_date = $(shell date -u -d @$(SOURCE_DATE_EPOCH) $(1))

.PHONY: dist deb

# Made with the program, so that `sudo make install` writes nothing here. A cross build cannot run it.
ifeq ($(MACHINE),$(shell uname -m))
all: $(HELP_FILES)
endif

$(HELP)/dwprof.1: packaging/help/dwprof.1.in packaging/help/man.awk packaging/help/read.awk $(BUILD)/dwprof
	@mkdir -p $(@D)
	$(RM) $(@D)/*.1
	$(FROM_HELP) -f packaging/help/man.awk -v folder=$(@D) -v date=$(call release_date,+%F) $<

$(HELP)/dwprof.%: packaging/help/dwprof.%.in packaging/help/%.awk packaging/help/read.awk $(BUILD)/dwprof
	@mkdir -p $(@D)
	$(FROM_HELP) -f packaging/help/$*.awk $< >$@

dist: ## Pack the last commit into build/dwprof-VERSION.tar.gz
	@mkdir -p $(BUILD)
ifneq ($(wildcard .git),)
	git archive --prefix=$(RELEASE)/ -o $(ARCHIVE) HEAD
else
	tar -czf $(ARCHIVE) --transform='flags=r;s|^\.|$(RELEASE)|' --sort=name --owner=0 --group=0 \
		--exclude=./build --exclude=./$(BUILD) --exclude-from=.gitignore --exclude=__pycache__ .
endif

DEB_TREE := $(BUILD)/deb/$(RELEASE)

# Debian's tools start from the archive, with their own flags and none of this make's.
# A changelog must have the brackets of an address, even if the maintainer has none.
deb: dist ## Build Debian packages of the last commit in build/deb
	$(if $(shell command -v dh),,$(error there is no debhelper: run scripts/install-packages build deb))
	$(RM) -r $(BUILD)/deb
	mkdir $(BUILD)/deb
	tar -xf $(ARCHIVE) -C $(BUILD)/deb
	cp -r $(DEB_TREE)/packaging/debian $(DEB_TREE)
	printf 'dwprof (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' $(VERSION) $(VERSION) \
		"$$(sed -n '/^Maintainer: /{s///; /</!s/$$/ <>/; p}' packaging/debian/control)" '$(call release_date,-R)' \
		>$(DEB_TREE)/debian/changelog
	cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD dpkg-buildpackage --build=binary --no-sign
