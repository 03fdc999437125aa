/** Its virtual threads do little but yield, so many samples fall where their frames are thawed. */
public class Thawing {
    static int descend(int depth) {
        if (depth > 0) return descend(depth - 1) + 1;
        for (int i = 0; i < 3; i++) Thread.yield();
        return 0;
    }

    public static void main(String[] arguments) throws Exception {
        var start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        for (int i = 0; i < 20; i++) {
            int depth = 10 * i;
            Runnable task = () -> {
                while (true) descend(depth);
            };
            start.invoke(null, task);
        }
        System.out.println("ready");
        Thread.currentThread().join();
    }
}
