# Runs libFuzzer on one target. CONTRIBUTING.md says what to do with a finding.

FUZZ := $(BUILD)/fuzz
SECONDS ?= 600

.PHONY: fuzz fuzz-build

$(BUILD)/fuzzer: $(call objects_of,tests/fuzz/main.c $(wildcard tests/fuzz/*_fixture.c)) $(ENGINE)
	$(LINK) -fsanitize=fuzzer

fuzz-build:
	$(MAKE) BUILD=$(FUZZ) CC=clang SANITIZE=fuzzer-no-link,address,undefined CFLAGS='-O1 -g1' \
		$(FUZZ)/fuzzer

$(FUZZ)/seeds: $(wildcard tests/fuzz/*.py) | $(BUILD)/dwprof
	$(RM) -r $@
	BUILD=$(BUILD) $(PYTHON) -B -m tests.fuzz.seeds $@

fuzz: fuzz-build $(FUZZ)/seeds ## Fuzz the parser T=NAME for SECONDS=600; without T, list them
	mkdir -p $(FUZZ)/corpus/$(T) $(FUZZ)/findings
	LSAN_OPTIONS=suppressions=tests/fuzz/leaks.txt \
	$(FUZZ)/fuzzer --target=$(T) -max_total_time=$(SECONDS) -timeout=10 -malloc_limit_mb=256 \
		-artifact_prefix=$(FUZZ)/findings/$(T)- $(FUZZ)/corpus/$(T) $(FUZZ)/seeds/$(T)
