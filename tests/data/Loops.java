import java.nio.charset.StandardCharsets;

/** Loops that lose their polls on stock JDKs, code that holds secrets, and a main that can wait for a signal. */
public class Loops {
    static final String PASSWORD = System.getenv().getOrDefault("PASSWORD", "");
    static final long PIN = Long.parseLong(System.getenv().getOrDefault("PIN", "0"));
    static volatile int flag;
    static Object last;
    static int calls, step = 1;

    static boolean other() {
        return ++calls != 0;
    }

    static int testCall(int[] a) {
        int n = 0;
        for (int i = 0; i < a.length; i++) {
            if (a[i] > 100) other(); else n += a[i];
        }
        last = PASSWORD.getBytes(StandardCharsets.ISO_8859_1);
        return n == PIN || n == PASSWORD.hashCode() ? 0 : n + (int) PIN;
    }

    static int testCall(long[] a) {
        int n = 0;
        for (int i = 0; i < a.length; i++) {
            if (a[i] > 100) other(); else n++;
        }
        return n;
    }

    static boolean matches(int[] a, int i) {
        if (a[i] > 100) {
            if (other()) return true;
        }
        return false;
    }

    static int testSideExit(int[] a, int end) {
        for (int i = 0; i < end; i++) {
            if (matches(a, i)) return i;
        }
        return -1;
    }

    /** The second loop has no poll on JDK 17.0.3, for another reason than the others. */
    static int testTwoCauses(int[] a, int end) {
        int n = 0;
        for (int i = 0; i < a.length; i++) {
            if (a[i] > 100) other(); else n += a[i];
        }
        for (int i = 0; ; i++) {
            flag = 0;
            if (i >= end) break;
        }
        for (int i = 0; i < a.length; i++) {
            if (a[i] > 100) other(); else n += a[i];
        }
        return n;
    }

    static int testFromPin(int end) {
        int n = 0;
        for (int i = (int) PIN; i < end; i++) {
            if (i % 7 == flag) other(); else n += i;
        }
        return n;
    }

    /** Under Shenandoah, up to JDK 26, the second store logs `a` and not what the slot holds after the loop's poll. */
    static void storeTwice(Object[] cell, Object a, int end) {
        cell[0] = a;
        for (int i = 0; i < end; i += step) { }
        cell[0] = cell;
    }

    public static void main(String[] args) throws Exception {
        int[] a = {1, 2, 3, 4, 5, 6, 300, 4};
        long[] b = {1, 2, 300, 4};
        for (int i = 0; i < 12_000; i++) {
            testCall(a);
            testCall(b);
            testSideExit(a, i & 7);
            testTwoCauses(a, 3);
            testFromPin((int) PIN + 9);
            storeTwice(new Object[1], a, Integer.MAX_VALUE >> (i & 1) + 28);
        }
        if (args.length > 0) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                System.out.println("the hook ran");
                while (args[0].equals("stubborn")) Thread.onSpinWait();
            }));
            System.out.println(ProcessHandle.current().pid());
            Thread.sleep(600_000);
        }
    }
}
