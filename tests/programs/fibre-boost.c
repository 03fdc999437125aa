// about: a fibre that starts as Boost.Context's do, with its return address after a push and a jump
// build: gcc $CFLAGS '-DENTER="mov %1, %%rbx; jmp make_fcontext"' $SRC -o prog
// expect: finish;entry;spin
// end: root
#include "fibre-by-hand.c"

__asm__(".text; .type make_fcontext, @function; .type finish, @function;"
	"make_fcontext: lea finish(%rip), %rbp; jmp 1f; .p2align 4; ret; 1: push %rbp; jmp *%rbx;"
	".size make_fcontext, . - make_fcontext;"
	"finish: xor %rdi, %rdi; call _exit@plt; hlt; .size finish, . - finish");
