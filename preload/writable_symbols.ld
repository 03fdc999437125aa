/* Puts the dynamic symbols among the library's variables, so that next.c can withdraw some. */
SECTIONS { .dynsym : { *(.dynsym) } } INSERT AFTER .data;
