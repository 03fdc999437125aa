/* Embeds the object that bpf/NAME.bpf.c compiles to. The makefile must know of the dependency. */
#pragma once

struct bpf_image {
	const char *start;
	const char *end;
};

#define BPF_EMBED(name)                                                               \
	__asm__(".pushsection .rodata\n"                                              \
		".balign 8\n" #name "_object: .incbin \"" BUILD_DIR "/obj/bpf/" #name \
		".bpf.o\"\n" #name "_object_end:\n"                                   \
		".popsection");                                                       \
	extern const char name##_object[] __attribute__((visibility("hidden")));      \
	extern const char name##_object_end[] __attribute__((visibility("hidden")))

#define BPF_IMAGE(name) ((struct bpf_image){ name##_object, name##_object_end })
