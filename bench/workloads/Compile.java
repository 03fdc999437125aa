import com.sun.source.util.JavacTask;
import com.sun.source.util.TaskEvent;
import com.sun.source.util.TaskListener;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/**
 * Writes some sources to the folder "sources". Then, if a file is named, it runs javac on a few for
 * ever, and counts each small piece of work in that file.
 */
public class Compile {
    static final int FILES = 100, FILES_IN_A_ROUND = 10;
    static final String SOURCE = String.join("\n",
            "import java.util.*;",
            "import java.util.function.*;",
            "import java.util.stream.*;",
            "class Shelf@<T extends Comparable<T>> implements Iterable<T> {",
            "    enum Size { SMALL, LARGE }",
            "    private final Map<String, List<T>> items = new TreeMap<>();",
            "    public Iterator<T> iterator() {",
            "        return items.values().stream().flatMap(List::stream).sorted().iterator();",
            "    }",
            "    <K> Map<K, Long> count(Function<? super T, K> key) {",
            "        return StreamSupport.stream(spliterator(), false).filter(Objects::nonNull)",
            "                .collect(Collectors.groupingBy(key, Collectors.counting()));",
            "    }",
            "    String describe(Size size, int limit) {",
            "        StringBuilder text = new StringBuilder();",
            "        for (Map.Entry<String, List<T>> entry : items.entrySet()) {",
            "            try {",
            "                switch (size) {",
            "                    case SMALL: text.append(entry.getKey() + limit * @); break;",
            "                    default: entry.getValue().forEach(item -> text.append(item));",
            "                }",
            "            } catch (IllegalStateException | NoSuchElementException error) {",
            "                throw new RuntimeException(String.format(\"%s: %d\", size, limit), error);",
            "            }",
            "        }",
            "        return text.toString();",
            "    }",
            "}");

    static List<Path> writeSources() throws IOException {
        Path folder = Files.createDirectories(Paths.get("sources"));
        List<Path> paths = new ArrayList<>();
        for (int i = 0; i < FILES; i++) {
            paths.add(Files.writeString(folder.resolve("Shelf" + i + ".java"), SOURCE.replace("@", "" + i)));
        }
        return paths;
    }

    public static void main(String[] arguments) throws IOException {
        Path[] sources = writeSources().subList(0, FILES_IN_A_ROUND).toArray(new Path[0]);
        if (arguments.length == 0) return;
        ByteBuffer count = new RandomAccessFile(arguments[0], "rw").getChannel()
                .map(FileChannel.MapMode.READ_WRITE, 0, Long.BYTES).order(ByteOrder.nativeOrder());
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
        while (true) {
            JavacTask task = (JavacTask) compiler.getTask(null, files, null, List.of("-proc:none"), null,
                    files.getJavaFileObjects(sources));
            task.addTaskListener(new TaskListener() {
                @Override
                public void finished(TaskEvent event) {
                    if (event.getKind() == TaskEvent.Kind.ANALYZE) count.putLong(0, count.getLong(0) + 1);
                }
            });
            task.call();
        }
    }
}
