# The program that scripts/demo profiles. Its flags are fixed, since they are what it is there for.

DEMO_FLAGS := -O2 -fomit-frame-pointer -fno-inline -fno-optimize-sibling-calls -iquote . $(WARNINGS)

$(BUILD)/demo/libvendor.so: demo/vendor.c demo/vendor.h
	@mkdir -p $(@D)
	$(CC) $(DEMO_FLAGS) -shared -fPIC -s $< -o $@

$(BUILD)/demo/scene: demo/scene.c $(BUILD)/demo/libvendor.so
	$(CC) $(DEMO_FLAGS) -g $< -L$(@D) -lvendor -Wl,-rpath,'$$ORIGIN' -o $@
