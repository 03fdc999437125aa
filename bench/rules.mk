# Builds the benchmarks. Each folder bench/NAME that holds a main.c becomes build/bench/NAME.

BENCHMARKS := $(patsubst %/main.c,$(BUILD)/%,$(wildcard bench/*/main.c))

.PHONY: bench bench-build

bench: bench-build ## Measure dwprof beside the newest perf, as root; T=MEASURE picks some
	scripts/unpack-perf $(PERF_RELEASE)
	PATH="$(CURDIR)/build/perf/$(PERF_RELEASE):$$PATH" bench/speed --dwprof $(BUILD)/dwprof $(T)

bench-build: all $(BENCHMARKS)

# The tests make a short run of these.
test-build test-e2e: $(BUILD)/bench/oracle $(BUILD)/bench/unwind

$(BUILD)/bench/unwind: LIBS += $(shell $(PKG_CONFIG) --libs libunwind-generic)

.SECONDEXPANSION:
$(BENCHMARKS): $(BUILD)/%: $$(call objects_of,$$(wildcard $$*/*.c)) $(ENGINE)
	@mkdir -p $(@D)
	$(LINK)
