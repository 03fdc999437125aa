/* LuaJIT 2.1. luajit.c has its struct runtime, and is the place to start reading. */
#pragma once

#define LUAJIT_LANGUAGE 1
