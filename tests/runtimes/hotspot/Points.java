import java.io.IOException;
import java.io.PrintStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;

/**
 * Reaches known points in many ways and in each tier, and prints the JVM's own stack trace at each.
 * It prints "wait" where the recorder is to catch up, and goes on after a byte of input.
 */
public class Points {
    /** With -Xbatch, so many calls leave a method interpreted, compiled by C1, and by C2. */
    static final int[] WARM_UPS = {0, 600, 20000};
    static final int TWINS = 20;

    static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    static final MethodHandle HANDLE = findHandle();
    static String label;
    static int count;
    static long sum;

    static native void mark(int number);

    static native void relay(Runnable task);

    static int print(Throwable here) {
        StringBuilder line = new StringBuilder().append(++count).append('\t').append(label);
        for (StackTraceElement call : here.getStackTrace()) {
            line.append('\t').append(call.getClassName()).append('.').append(call.getMethodName());
            line.append(' ').append(call.getFileName()).append(' ').append(call.getLineNumber());
        }
        OUT.println(line);
        return count;
    }

    /** It is never compiled, so its callers' code does not depend on the label. */
    public static void point() {
        if (label != null) mark(print(new Throwable()));
    }

    static void pause() throws IOException {
        OUT.println("wait");
        System.in.read();
    }

    static void inner() {
        sum++;
        point();
    }

    static void middle() {
        inner();
        sum++;
    }

    static void outer() {
        sum++;
        middle();
    }

    static void größe𝒳() {
        point();
    }

    static synchronized void locked() {
        synchronized (OUT) {
            point();
        }
    }

    static void wide(long a, long b, long c, long d, long e, long f, long g, long h, long i, int n) {
        if (n > 0) wide(b, c, d, e, f, g, h, i, a, n - 1);
        else point();
        sum += a + i;
    }

    static void catches() {
        try {
            sum += (new int[0])[1];
        } catch (ArrayIndexOutOfBoundsException expected) {
            point();
        }
    }

    static MethodHandle findHandle() {
        try {
            return MethodHandles.lookup().findStatic(Points.class, "outer", MethodType.methodType(void.class));
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static void throughHandle() {
        try {
            HANDLE.invokeExact();
        } catch (Throwable error) {
            throw new AssertionError(error);
        }
    }

    static void descend(int depth) {
        if (depth > 0) descend(depth - 1);
        else point();
    }

    static class Made {
        Made() {
            point();
        }
    }

    static class Initialised {
        static {
            point();
        }
    }

    static class Base {
        void work() {
            sum++;
        }
    }

    static class Derived extends Base {
        @Override
        void work() {
            sum--;
        }
    }

    static Base base = new Base();

    /** It is never compiled. To load Derived deoptimises the callers that have inlined work(). */
    static void surprise() {
        try {
            if (label != null) Class.forName("Points$Derived");
        } catch (ClassNotFoundException error) {
            throw new AssertionError(error);
        }
        point();
    }

    static void trusting() {
        base.work();
        surprise();
        base.work();
    }

    static void longLoop() {
        for (int i = 0; i <= 200000; i++) {
            label = i % 100000 == 0 ? "on-stack replacement" : null;
            middle();
        }
    }

    static void reach(String name, int warmUps, Runnable way) {
        label = null;
        for (int i = 0; i < warmUps; i++) way.run();
        label = name + " after " + warmUps;
        way.run();
    }

    static void inEachTier(String name, Runnable way) {
        for (int warmUps : WARM_UPS) reach(name, warmUps, way);
    }

    static void inVirtualThread() throws Exception {
        Runnable task = () -> {
            reach("virtual thread", 0, Points::outer);
            reach("resumed virtual thread", 0, () -> {
                LockSupport.parkNanos(1000000);
                outer();
            });
        };
        ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task)).join();
    }

    public static class Twin00 implements Runnable {
        @Override
        public void run() {
            point();
        }
    }

    /** Classes that differ only in their names, and so take each other's place in memory. */
    static class TwinLoader extends ClassLoader {
        Runnable make(int number) throws Exception {
            byte[] bytes = Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "Points$Twin00.class"));
            String text = new String(bytes, StandardCharsets.ISO_8859_1).replace("Twin00", "Twin" + (10 + number));
            bytes = text.getBytes(StandardCharsets.ISO_8859_1);
            return (Runnable) defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static void unloadTwins() throws Exception {
        for (int i = 0; i < TWINS; i++) {
            reach("twin", i < TWINS / 2 ? 0 : WARM_UPS[1], new TwinLoader().make(i));
            System.gc();
        }
        Runnable last = new TwinLoader().make(TWINS);
        reach("twin", WARM_UPS[1], last);
        pause();
        reach("last twin", 0, last);
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        inEachTier("inlined", Points::outer);
        inEachTier("name", Points::größe𝒳);
        inEachTier("monitor", Points::locked);
        inEachTier("stack arguments", () -> wide(1, 2, 3, 4, 5, 6, 7, 8, 9, 3));
        inEachTier("handler", Points::catches);
        inEachTier("constructor", Made::new);
        inEachTier("method handle", Points::throughHandle);
        inEachTier("library", () -> Arrays.asList(1).forEach(item -> point()));
        inEachTier("callback", () -> relay(Points::outer));
        reach("deoptimised", WARM_UPS[2], Points::trusting);
        reach("initialiser", 0, Initialised::new);
        reach("deep", 0, () -> descend(3000));
        reach("deep", 20, () -> descend(3000));
        longLoop();
        Thread thread = new Thread(() -> reach("thread", 0, Points::outer));
        thread.start();
        thread.join();
        if (Runtime.version().feature() >= 21) inVirtualThread();
        pause();
        unloadTwins();
        pause();
    }
}
