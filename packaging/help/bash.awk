# Copies its input, dwprof.bash.in, with the commands and their options filled in.

function describe(c,    i, o, flags, kinds) {
	for (i = 1; i <= options[c]; i++) {
		o = c SUBSEP i
		if (name[o])
			flags = flags " --" name[o] (value[o] && !is_optional[o] ? "=" : "")
		if (name[o] && value[o] && !is_optional[o])
			kinds = kinds " [--" name[o] "]=" value_kind(o)
		if (letter[o])
			flags = flags " -" letter[o]
		if (letter[o] && value[o] && !is_optional[o])
			kinds = kinds " [-" letter[o] "]=" value_kind(o)
	}
	printf "\t%s)\n\t\tflags='%s'\n", c, substr(flags, 2)
	printf "\t\tkinds=([operand]='%s'%s)\n\t\t;;\n", operand_kind(c), kinds
}

$1 == "@OPTIONS@" {
	for (i = 1; i <= commands; i++) {
		describe(command[i])
		names = names " " command[i]
	}
	next
}

{
	sub(/@COMMANDS@/, substr(names, 2))
	print
}
