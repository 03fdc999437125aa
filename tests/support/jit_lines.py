"""The lines of interpreted functions whose compiled code was interrupted."""
import re

from .processes import dwprof


def lines_in_compiled_code(recording, suffix, *flags):
    """Of the innermost frames, in files with that suffix. Their native frame follows them."""
    text = dwprof("script", "-i", recording, "-F", "ip,sym,dso,srcline", *flags).stdout
    frame = rf"\t.*\{suffix}\)\n  .*:(\d+)\n"
    return {int(found[1])
            for found in re.finditer(rf"\n\n{frame}(?:{frame})*\t.*/perf-\d+\.map\)", text)}
