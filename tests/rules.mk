# Builds and runs the tests. CONTRIBUTING.md says how to add one.

# The distribution's own, which sees the distribution's pytest.
PYTHON ?= /usr/bin/python3
PYTEST = BUILD=$(BUILD) $(PYTHON) -B -m pytest

UNIT_SOURCES := tests/support/unit.c $(wildcard tests/*/*_test.c tests/*/*_fixture.c)
UNIT := $(BUILD)/unit-tests

# A program that an end-to-end test runs, linked with the engine: tests/FOLDER/NAME_tool.c.
TOOL_SOURCES := $(wildcard tests/*/*_tool.c)
TOOLS := $(TOOL_SOURCES:%.c=$(BUILD)/%)

.PHONY: test test-build test-unit test-e2e test-java test-guests

$(BUILD)/obj/tests/sampler/walker_calls_test.o: $(BUILD)/obj/bpf/sampler.bpf.o

$(UNIT): LIBS += $(shell $(PKG_CONFIG) --libs check)
$(UNIT): $(call objects_of,$(UNIT_SOURCES)) $(ENGINE)
	$(LINK)

$(TOOLS): $(BUILD)/%: $(BUILD)/obj/%.o $(ENGINE)
	@mkdir -p $(@D)
	$(LINK)

# The tests build these as a user would. Here they meet the project's warnings and linters.
USERS_OBJECTS := $(call objects_of,$(wildcard examples/*.c examples/*/*.c tests/lib/*.bpf.c))
STAGED_HEADERS := $(addprefix $(BUILD)/include/dwprof/,dwprof.h $(notdir $(wildcard bpf/*.h)))
$(USERS_OBJECTS): ALL_CPPFLAGS += -I$(BUILD)/include
$(USERS_OBJECTS) compile_commands.json: | $(STAGED_HEADERS) $(WALKERS_HEADER)

$(STAGED_HEADERS):
	@mkdir -p $(@D)
	ln -sfr $(wildcard lib/$(@F) bpf/$(@F)) $@

$(filter %.bpf.o,$(USERS_OBJECTS)): $(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_FLAGS) -I$(BUILD)/include -MMD -MP -c $< -o $@

test-build: all $(UNIT) $(TOOLS) $(USERS_OBJECTS)

test: test-build ## Run all the tests
	@status=0; $(UNIT) || status=1; $(PYTEST) || status=1; exit $$status

test-unit: $(UNIT) ## Run the C tests; T=WORD picks by name or file
	$(UNIT) $(T)

test-e2e: all $(TOOLS) $(USERS_OBJECTS) ## Run the end-to-end tests; T=WORD picks by name or file
	$(PYTEST) $(if $(T),-k '$(T)')

# A folder in JDKS_AT that is missing comes from conda-forge.
JDKS ?= 11 17 21 25
JDKS_AT ?= build/jdks

$(JDKS_AT)/%:
	micromamba create --quiet --yes --prefix $(abspath $@) --override-channels -c conda-forge \
		openjdk=$*

test-java: all $(JDKS:%=$(JDKS_AT)/%) ## Record each JDK and collector; needs micromamba, and is no part of CI
	JAVAS='$(abspath $(JDKS:%=$(JDKS_AT)/%/bin/java))' \
		$(PYTEST) -m 'java or not java' tests/runtimes/test_hotspot.py $(if $(T),-k '$(T)')

# A folder that has no VM yet gets one, in some minutes.
ART_VM ?= build/art

.PHONY: test-art

test-art: all ## Build Android's VM, unless ART_VM=FOLDER has it, and record it; no part of CI
	scripts/build-art $(ART_VM)
	ART_VM=$(ART_VM) $(PYTEST) -m art $(if $(T),-k '$(T)')

# A folder in PYTHONS_AT that is missing comes from conda-forge. A "t" is a free-threaded build.
PYTHONS ?= 3.9 3.10 3.11 3.12 3.13 3.13t 3.14 3.14t 3.15
PYTHONS_AT ?= build/pythons

.PHONY: test-pythons

$(PYTHONS_AT)/%:
	micromamba create --quiet --yes --prefix $(abspath $@) --override-channels -c conda-forge \
		python=$(*:t=) 'python_abi=*=*_cp$(subst .,,$*)'

test-pythons: all $(PYTHONS:%=$(PYTHONS_AT)/%) ## Record each version of CPython; needs micromamba, and is no part of CI
	PYTHONS='$(abspath $(PYTHONS:%=$(PYTHONS_AT)/%/bin/python))' \
		$(PYTEST) -m 'pythons or not pythons' tests/runtimes/test_python.py $(if $(T),-k '$(T)')

# A folder in RUBIES_AT that is missing comes from conda-forge. If RUBY_SOURCES has releases' internal
# headers, as the gem datadog-ruby_core_source does, the table of offsets is checked against them.
RUBIES ?= 3.1 3.2 3.3 3.4 4.0
RUBIES_AT ?= build/rubies

.PHONY: test-rubies

$(RUBIES_AT)/%/bin/ruby:
	micromamba create --quiet --yes --prefix $(abspath $(RUBIES_AT)/$*) --override-channels -c conda-forge ruby=$*

test-rubies: test-build $(RUBIES:%=$(RUBIES_AT)/%/bin/ruby) ## Record each version of Ruby; needs micromamba, and is no part of CI
	RUBIES='$(abspath $(RUBIES:%=$(RUBIES_AT)/%/bin/ruby))' RUBY_SOURCES=$(abspath $(RUBY_SOURCES)) \
		$(PYTEST) $(if $(RUBY_SOURCES),-m 'rubies or not rubies') tests/runtimes/test_ruby.py $(if $(T),-k '$(T)')

# A folder in PHPS_AT that is missing comes from conda-forge, or from that release of Debian.
PHPS ?= 8.1 bookworm trixie 8.5
PHPS_AT ?= build/phps

.PHONY: test-phps

$(PHPS_AT)/%/php:
	scripts/unpack-php $* $(@D)

test-phps: all $(PHPS:%=$(PHPS_AT)/%/php) ## Record each version of PHP; needs micromamba, and is no part of CI
	PHPS='$(abspath $(PHPS:%=$(PHPS_AT)/%/php))' \
		$(PYTEST) -m 'phps or not phps' tests/runtimes/test_php.py $(if $(T),-k '$(T)')

# A folder in NODES_AT that is missing comes from conda-forge.
NODES ?= 18 20 22 24
NODES_AT ?= build/nodes

.PHONY: test-nodes

$(NODES_AT)/%:
	micromamba create --quiet --yes --prefix $(abspath $@) --override-channels -c conda-forge nodejs=$*

test-nodes: all $(NODES:%=$(NODES_AT)/%) ## Record each version of Node.js; needs micromamba, and is no part of CI
	NODES='$(abspath $(NODES:%=$(NODES_AT)/%/bin/node))' \
		$(PYTEST) tests/runtimes/test_javascript.py $(if $(T),-k '$(T)')

PERF_RELEASE ?= sid

.PHONY: test-perf

test-perf: all $(TOOLS) ## Compare with the newest perf; PERF_RELEASE=trixie takes that Debian's
	scripts/unpack-perf $(PERF_RELEASE)
	PATH="$(CURDIR)/build/perf/$(PERF_RELEASE):$$PATH" $(PYTEST) -m perf $(if $(T),-k '$(T)')

.PHONY: test-races test-races-build

test-races-build: all
	$(MAKE) BUILD=$(BUILD)/races SANITIZE=thread CFLAGS='-O0 -g1' BPF_FROM=$(BUILD) \
		FOLDERS='$(filter-out report annotate,$(FOLDERS))' $(BUILD)/races/tests/lib/client_tool

test-races: test-races-build ## Use the library from two threads, under ThreadSanitizer
	$(PYTEST) -m races

# A guest's name begins with Debian's name for its architecture.
GUESTS ?= arm64-5.10 arm64-6.1 arm64-6.12-16k amd64-5.10 amd64-6.1
GUEST_GOALS := dwprof tests/bpf/verifier_tool tests/lib/client_tool tests/sampler/calibration_tool

test-guests: all $(STAGED_HEADERS) ## Run the tests that boot kernels in QEMU; GUESTS=arm64-6.1 and T=WORD pick some
	$(MAKE) static ARCH=arm64 STATIC_GOALS='$(GUEST_GOALS) bench/oracle'
	$(if $(filter amd64-%,$(GUESTS)),$(MAKE) static ARCH=x86_64 STATIC_GOALS='$(GUEST_GOALS)')
	GUESTS='$(GUESTS)' $(PYTEST) -m guest $(if $(T),-k '$(T)')

VIEWERS := $(BUILD)/viewers

.PHONY: test-viewers

$(VIEWERS)/node_modules: tests/report/viewers/package.json
	mkdir -p $(VIEWERS)
	cp $< $(VIEWERS)
	npm install --prefix $(VIEWERS) --silent --ignore-scripts --no-audit --no-fund
	touch $@

# Debian 12's Go is too old for profile-guided builds. Go needs no libraries, so a later one runs.
$(VIEWERS)/go:
	scripts/unpack-packages --release trixie "$$(dpkg --print-architecture)" $@ \
		golang-1.24-go golang-1.24-src

test-viewers: all $(VIEWERS)/node_modules $(VIEWERS)/go ## Give the page and the exports to real viewers and compilers
	$(PYTEST) -m viewer $(if $(T),-k '$(T)')
