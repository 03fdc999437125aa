# Builds against an installed libdwprof. Copy this folder anywhere, then: make && sudo ./opens

CFLAGS ?= -O2 -g -Wall

all: opens opens.bpf.o

opens: opens.c opens.h
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $< $(shell pkg-config --cflags --libs dwprof libbpf)

opens.bpf.o: opens.bpf.c opens.h
	clang -target bpf -O2 -g -Wall -c -o $@ $< $(shell pkg-config --variable=bpf_cflags dwprof) \
		$(shell pkg-config --cflags libbpf)
