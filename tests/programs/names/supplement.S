/*
 * DWARF 5 by hand. In one file "outer" has inlined a function, which the other, IS_SHARED, names.
 * OFFSET_SIZE and REFERENCE_SIZE are 4 or 8.
 */
#if OFFSET_SIZE == 8
#define LENGTH .long 0xffffffff; .quad
#define OFFSET .quad
#define HEADER_SIZE 24
#else
#define LENGTH .long
#define OFFSET .long
#define HEADER_SIZE 12
#endif

#if REFERENCE_SIZE == 8
#define FORM_REF_SUP 0x24
#define REFERENCE .quad
#else
#define FORM_REF_SUP 0x1c
#define REFERENCE .long
#endif

	.text
	.globl outer
	.type outer, %function
outer:	.file 1 "outer.c"
	.loc 1 7
.Lcode:	nop
	.size outer, . - outer

	.section .debug_sup
	.short 5
	.byte IS_SHARED
#if IS_SHARED
	.asciz ""
#else
	.asciz "shared.debug"
#endif
	.byte 4, 1, 2, 3, 4 /* a checksum */

	/* Each has a code, a tag, whether it has children, and pairs of an attribute and a form. */
	.section .debug_abbrev
	.byte 1, 0x11, 1, 0x11, 0x01, 0x12, 0x0b, 0x10, 0x17, 0, 0 /* a unit, with code and lines */
	.byte 2, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* a function */
	.byte 3, 0x1d, 0, 0x31, FORM_REF_SUP, 0x11, 0x01, 0x12, 0x0b, 0, 0 /* an inlined call */
	.byte 4, 0x3c, 1, 0, 0 /* a partial unit */
	.byte 5, 0x2e, 0, 0x03, 0x08, 0, 0 /* a function with a name */
	.byte 0

	.section .debug_info
	LENGTH 2f - 1f
1:	.short 5
	.byte 1 + 2 * IS_SHARED, 8
	OFFSET 0
#if IS_SHARED
	.byte 4, 5
	.asciz "inner"
#else
	.byte 1
	.quad .Lcode
	.byte 1
	OFFSET 0
	.byte 2
	.quad .Lcode
	.byte 1, 3
	REFERENCE HEADER_SIZE + 1 /* after the shared unit's root */
	.quad .Lcode
	.byte 1, 0
#endif
	.byte 0
2:
