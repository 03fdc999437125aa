import java.util.concurrent.locks.LockSupport;

/**
 * Its methods do little but call the next, so most samples fall where a frame is being made or left.
 * Two more threads wait for good.
 */
public class Busy {
    interface Step {
        int third(int n);
    }

    static class Add implements Step {
        public int third(int n) {
            return fourth(n, 1, 2, 3, 4, 5, 6, 7, 8) + 1;
        }
    }

    static class Take implements Step {
        public int third(int n) {
            return fourth(n, 1, 2, 3, 4, 5, 6, 7, 8) - 1;
        }
    }

    static class Keep implements Step {
        public int third(int n) {
            return fourth(n, 1, 2, 3, 4, 5, 6, 7, 8);
        }
    }

    static final Step[] STEPS = {new Add(), new Take(), new Keep()};
    static final Object LOCK = new Object();
    static final Object[] OBJECTS = new Object[64];

    static int fifth(int n) {
        if (n % 16 == 0) System.arraycopy(OBJECTS, 0, OBJECTS, 1, n % 63);
        OBJECTS[n % 64] = n % 4 == 0 ? new int[2] : OBJECTS[(n + 1) % 64];
        return n;
    }

    static int fourth(int n, int a, int b, int c, int d, int e, int f, int g, int h) {
        return fifth(n) + h;
    }

    static int second(int n) {
        return STEPS[n % 3].third(n) + 1;
    }

    static int first(int n) {
        return second(n) + 1;
    }

    static void spin() {
        for (int i = 0; i < 50000; i++) first(i);
    }

    static void contend() {
        synchronized (LOCK) {
            LOCK.notify();
        }
    }

    static void rest() {
        while (true) LockSupport.park();
    }

    static void start(Runnable task, Thread.State state) {
        Thread thread = new Thread(task);
        thread.start();
        while (thread.getState() != state) Thread.yield();
    }

    public static void main(String[] arguments) {
        synchronized (LOCK) {
            start(Busy::contend, Thread.State.BLOCKED);
            start(Busy::rest, Thread.State.WAITING);
            System.out.println("ready");
            while (true) spin();
        }
    }
}
