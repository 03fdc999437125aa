# Holds the library's ABI to the baselines in lib/abi/. CONTRIBUTING.md says when to renew them.

ABI_DUMPS := $(BUILD)/abi/library.xml $(BUILD)/abi/types.xml

# A baseline has nothing of the machine that made it.
ABIDW = mkdir -p $(@D) && abidw --suppressions lib/abi/private.txt --exported-interfaces-only \
	--no-architecture --no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed \
	--drop-undefined-syms --type-id-style hash --out-file $@

.PHONY: abi-check abi-baseline

$(BUILD)/abi/library.xml: $(BUILD)/$(SONAME)
	$(ABIDW) $<
	@grep -q function_offset $@ || { echo "the ABI is read from DWARF: build with -g" >&2; exit 1; }

$(BUILD)/abi/types.xml: lib/abi/types.c lib/dwprof.h bpf/record.h bpf/walker.h
	$(CC) -iquote . -g -shared -fPIC -nostdlib -o $(BUILD)/obj/types.so $<
	$(ABIDW) $(BUILD)/obj/types.so

abi-check: $(ABI_DUMPS) ## Fail if the library's ABI differs from its baseline
	for dump in $^; do abidiff --harmless lib/abi/$${dump##*/} $$dump || exit; done

abi-baseline: $(ABI_DUMPS) ## Accept an addition to the library's ABI
	cp $^ lib/abi
