# Builds the benchmarks. Each folder bench/NAME that holds a main.c becomes build/bench/NAME.

BENCHMARKS := $(patsubst %/main.c,$(BUILD)/%,$(wildcard bench/*/main.c))

.PHONY: bench-build

bench-build: all $(BENCHMARKS)

# The tests make a short run of it.
test-build test-e2e: $(BUILD)/bench/oracle

$(BUILD)/bench/unwind: LIBS += $(shell $(PKG_CONFIG) --libs libunwind-generic)

.SECONDEXPANSION:
$(BENCHMARKS): $(BUILD)/%: $$(call objects_of,$$(wildcard $$*/*.c)) $(ENGINE)
	@mkdir -p $(@D)
	$(LINK)
